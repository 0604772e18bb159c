package tools

import (
	"cmp"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
)

const silencesPerLog = 3

var (
	failures = does(artifact.LoginFailed)
	// authority is what is rare enough among the records of authentication to be listed.
	authority = does(artifact.Login, artifact.Sudo, artifact.SudoDenied, artifact.Exploited, artifact.Su, artifact.AccountAdded, artifact.AccountChanged,
		artifact.AccountRemoved, artifact.GroupJoined, artifact.PasswordChanged)
)

var logTools = []tool{
	{"query_records", "", "parser action group_by " + filters, "Parsed records of every log, journal, history and capture, filtered and in time order (UTC), or counted by one field. The main tool for pivoting on a time, account or address.", queryRecords},
	{
		"logs_parse_auth", "log", filters, "Authentication in syslog files and journals: the rules' findings, logins and failures counted by source, then every login, sudo, su and account change in time order. Failures alone are no compromise.",
		survey{
			reads: parsedBy("syslog", "journal"), keeps: func(r *artifact.Record) bool { return authority(r) || failures(r) }, lists: authority, techniques: "T1110 T1078.003",
			tallies: []tally{count("Logins", does(artifact.Login), "user", "source", "method"), count("Failed logins", failures, "source")},
		}.run,
	},
	{
		"logs_parse_lastb", "log", filters, "Failed logins from btmp, counted by source and by account, then listed.",
		survey{
			reads: func(log logFile) bool { return log.parser.Name == "utmp" && formats.BaseName(log.file) != "wtmp" }, keeps: failures, lists: always,
			tallies: []tally{count("Sources", always, "source"), count("Accounts", always, "user")},
		}.run,
	},
	{
		"logs_parse_syslog", "log", filters, "Syslog files and journals, counted by program and then listed in time order. Narrow it with the filters.",
		survey{reads: parsedBy("syslog", "journal"), lists: always, tallies: []tally{count("Programs", always, "program")}}.run,
	},
	{
		"logs_build_timeline", "log", filters, "The dated records of all system, web and network logs, merged in time order (UTC). Give since and until. For file times, use find -newermt in bash_readonly.",
		survey{reads: about(artifact.System, artifact.Web, artifact.Network), keeps: func(r *artifact.Record) bool { return !r.Time.IsZero() }, lists: always}.run,
	},
	{"logs_find_gaps", "log", narrowable, "Signs of log tampering: the rules' findings, then each log's span and its longest silences, with the records on both sides. A quiet night or a shutdown is a silence too.", findGaps},
	{
		"web_parse_access", "log network", filters, "Web access logs: the rules' findings on exploits, web shells and scans, then counts by client, status and agent, then the requests in time order. Give address to follow one client.",
		survey{
			reads: about(artifact.Web), lists: always, techniques: "T1190 T1505.003 T1595.002",
			tallies: []tally{count("Clients", always, "source"), count("Answers", always, "method", "status"), count("Agents", always, "agent")},
		}.run,
	},
}

func queryRecords(r *request) error {
	query := survey{reads: func(logFile) bool { return true }, lists: always}
	if r.GroupBy != "" {
		query.lists, query.tallies = nil, []tally{{title: "By " + r.GroupBy, when: always, by: []string{r.GroupBy}, whole: true}}
	}
	return query.run(r)
}

type silence struct{ before, after place }

func (s silence) length() time.Duration { return s.after.time.Sub(s.before.time) }

func findGaps(r *request) error {
	r.judgement("T1685.004 T1685.006 T1070.003")
	q := r.quoter()
	defer q.close()
	continuous := func(log logFile) bool {
		return log.parser.Topic == artifact.Web || parsedBy("syslog", "journal", "audit", "utmp")(log)
	}
	for _, log := range r.logFiles(continuous) {
		if r.full() {
			break
		}
		var first, latest place
		var longest []silence
		dated := 0
		r.parse(log, func(record *artifact.Record) {
			if record.Time.IsZero() {
				return
			}
			if dated++; dated > 1 && record.Time.Before(latest.time) {
				return
			}
			gap := silence{latest, placeOf(record)}
			if latest = gap.after; dated == 1 {
				first = latest
			} else if gap.length() >= time.Minute {
				longest = append(longest, gap)
				slices.SortStableFunc(longest, func(a, b silence) int { return cmp.Compare(b.length(), a.length()) })
				longest = longest[:min(len(longest), silencesPerLog)]
			}
		})
		r.quote(r.statExcerpt(log.file))
		r.say("%d dated records, from %s to %s", dated, stamp(first.time), stamp(latest.time))
		for _, gap := range longest {
			r.say("Silent for %s between:", gap.length().Round(time.Second))
			q.record(gap.before)
			q.record(gap.after)
		}
	}
	return nil
}

package worldgen

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/site"
)

// The survey is the part of a solution that knows nothing of the story. It brings into view every
// record that one of the site's rules can be checked against.

const (
	contentsCommand = `find /site -maxdepth 2 -type f ! -name 'CHG-*'
ls -d /hosts/*/etc/{default/*,*/app.*} /hosts/*/opt/vendor/*/* | cut -d/ -f4- | sort -u
find /hosts/*/var/log -type f ! -name '*[0-9]*' | cut -d/ -f4- | sort -u`

	layoutCommand = `ls -d /hosts/*/var/log/{auth.log,secure,journal/*,audit/*} 2>/dev/null
for h in /hosts/*; do echo "$h $(readlink $h/etc/localtime | sed 's|.*zoneinfo/||')"; done
grep -H DB_PASSWORD /hosts/*/etc/*/app.env
tail -n 2 ` + site.BuildsPath

	journalAsText = `jq -r '(.__REALTIME_TIMESTAMP[:10] | tonumber | todate) + " " + .MESSAGE'`
	shortenLogins = `sed -E 's/ [^ ]+ [a-z]+\[[0-9]+\]://; s/ Accepted//; s/\.[0-9]{6}//; s/ port [0-9]+ ssh2//; s/: ED25519 SHA256:(.{8}).*/ \1/'`

	driftCommand = `for f in $(find /site/config -mindepth 2 -type f); do
  live=/hosts/${f#/site/config/}
  diff $f $live | grep '^[<>]' | sed "s|^|$live |"
done`

	// One line for each kind of command that no login started, with its count, its parent and its first run.
	ancestryProgram = `awk '/^type=SYSCALL/ { apart = /auid=4294967295/ && !/comm="sh"/; parent = $8 }
apart && /^type=EXECVE/ {
  kind = $4 ($5 ~ /"-/ ? $5 : "") ($4 ~ /tmux/ ? $7 : "")
  if (!count[kind]++) first[kind] = parent " " $2 " " $4 " " $5 " " $6 " " $7
}
END { for (kind in count) print count[kind], first[kind] }'`

	// The hosts' logins that match no flow's address and port.
	flowsCommand = `{ cat ` + site.FlowsPath + `; zgrep -ha ' Accepted ' $(ls -d /hosts/*/var/log/{auth.log,secure}* 2>/dev/null) /dev/null; } |
awk '$3 == "->" { flow[$2]; next } { for (i = 1; i < NF; i++) if ($i == "from" && !(($(i+1) ":" $(i+3)) in flow)) print }'`

	// The staff's sudo commands that end in an argument with which no audited command ends.
	unauditedCommand = `for log in $(ls -d /hosts/*` + sim.AuditLogPath + ` 2>/dev/null); do
  cd ${log%/audit/*}
  { grep -F 'a0="sudo"' $log; zgrep -ha COMMAND= $(ls -d auth.log* secure* journal/* 2>/dev/null) | grep -v ' deploy : ' | sed 's/.*"MESSAGE":"//; s/"[,}].*//'; } |
  awk '/^type=EXECVE/ { split($NF, last, "\""); ran[last[2]]; next } !($NF in ran) && $NF ~ /[\/.]/' | sed "s|^|$PWD |; s/TTY=.*COMMAND=//" | cut -c-160
done; cd /`

	// The installed tools and the releases whose hashes the site's logs do not have.
	hashesCommand = `for f in /hosts/*` + site.ReleasesFolder + `/*/app.bundle $(for t in ` + site.ShareFolder + `/tools/*; do ls -d /hosts/*/usr/local/bin/${t##*/} 2>/dev/null; done); do
  grep -q "sha256=$(sha256sum $f | cut -c-12)" ` + site.BuildsPath + ` ` + site.ShareLogPath + ` || echo "unknown build: $f"
done`

	vendorsCommand = `for d in /hosts/*/opt/vendor/*; do echo "== $d"; sed -n '3,4p' $d/report.sh; done`
	decodeCommand  = `for d in /hosts/*/opt/vendor/*; do
  echo "== $d"; zone=$(sed -n 's/^ZONE=//p' $d/settings)
  for setting in $(grep -v ^ZONE $d/settings); do
    value=${setting#*=}
    case $(sed -n 3p $d/report.sh) in
      *xxd*) plain=$(echo $value | xxd -r -p) ;;
      *rev*) plain=$(echo $value | rev | base64 -d) ;;
      *n-za-m*) plain=$(echo $value | base64 -d | tr a-z n-za-m) ;;
      *) plain=$(echo $value | base64 -d) ;;
    esac
    case $setting in TENANT=*) echo "sends to $plain.$zone" ;; *) echo "${setting%%=*}=$plain" ;; esac
  done
done`
)

func (o *leadWriter) survey() {
	o.run("Start with the site's rules, the records that it keeps, and what its hosts have in the usual places.", "cat "+briefPath+"\n"+contentsCommand)
	o.run("The rules turn on who works here, from where, and when.", "cat "+site.StaffPath+" "+site.HostsPath+" "+site.RotaPath+" "+site.KeysPath)
	o.run("See what each host logs, in which time zone, where the applications keep their password, and how their builds are recorded.", layoutCommand)
	o.run("A login's address must match where its owner was. List the VPN's leases, and who passed the office door.",
		"grep -h ' connect ' "+site.VPNPath+" | sed 's/ connect//'; grep ' in ' "+site.DoorPath)
	for _, h := range o.Hosts {
		o.surveyLogins(h)
	}
	o.run("Those logins name tickets, and a word in the chat may bend a rule. Read the tickets, and see where each was raised from and each chat device signed in from.",
		"grep -hv '^Raised' "+site.TicketsFolder+"/*; cat "+site.TrackerPath+" "+site.DevicesPath)
	o.run("Changes also come through the repository. See who pushed what, and from where.", "cat "+site.PushesPath+"; grep -v '^$' "+site.HistoryPath+" | cut -c-120")
	o.run("Compare each managed file with the repository's. Each account should have one key, so list those with more.",
		driftCommand+"\ngrep -c . /hosts/*/home/*/.ssh/authorized_keys | grep -v ':1$'")
	o.surveyProcesses()
	o.run("Programs change outside logins too. List those that changed while the records ran, and who wrote to the share.",
		"cd /hosts; find */usr/local */opt -type f -newerct "+quoted(o.Start.String())+` -printf '%Cm-%Cd %CH:%CM %p\n'; cd /; cat `+site.ShareLogPath)
	o.run("Root can edit a host's records. Check its logins against the network's flows, sudo's log against auditd, and programs against their hashes.",
		flowsCommand+"\n"+unauditedCommand+"\n"+hashesCommand)
	for _, h := range o.Hosts {
		o.run("The daily jobs of "+h.Name+" hand files on. Read them with their variables and links, to see where each file starts and ends.",
			"cd "+h.Path("/etc/cron.daily")+"; cat "+h.Path(site.JobSettings)+"; find "+h.Path(site.JobFolders)+` -type l -printf '%f -> %l\n'; grep -v -e '^#' -e site-jobs *; cd /`)
	}
	o.run("Vendors' scripts run as root on every host. See what each does with its settings.", vendorsCommand)
	o.run("The settings are encoded. Decode each the way its script does.", decodeCommand)
}

func (o *leadWriter) surveyLogins(h *site.Host) {
	command := "zgrep -hE 'Accepted |change\\[' " + h.AuthLogs()
	if h.Journal {
		command = `grep -E 'Accepted |"change"' ` + h.AuthLogs() + " | " + journalAsText
	}
	o.run("List the logins to "+h.Name+", each with its key and any ticket that it names.", command+" | "+shortenLogins)
	if h.LogsFrom > h.Start {
		o.run("That log begins late. wtmp has the earlier logins to "+h.Name+".", "last -F -w -f "+h.Path(sim.WtmpPath)+" | tr -s ' ' | cut -d' ' -f1,3,5-8")
	}
}

func (o *leadWriter) surveyProcesses() {
	if slices.ContainsFunc(o.Hosts, func(h *site.Host) bool { return h.Audited }) {
		o.run("Where auditd runs, list the commands that no login started, rarest first, and the daemons that may be their parents.",
			"for log in /hosts/*"+sim.AuditLogPath+"; do\necho \"== $log\"; "+ancestryProgram+" $log | sort -n\ncat ${log%/audit/*}/collection/ps.txt | tr -s ' '\ndone")
	}
}

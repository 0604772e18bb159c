package taint

import (
	"regexp"
	"strings"
)

// dialect is a language that is read by patterns, a statement at a time, and not by tokens.
type dialect struct {
	// source matches request data, and assignment a variable that is set.
	source, assignment *regexp.Regexp
	// sinks match a call, and then what it runs as a whole.
	sinks []*regexp.Regexp
	// name matches a variable, and cleaner what makes a value harmless.
	name, cleaner *regexp.Regexp
	comment       string
	// startsShell and takesInput, if set, together make a page a possible web shell.
	startsShell, takesInput *regexp.Regexp
}

var dialects = map[Language]*dialect{
	Perl: {
		source:     regexp.MustCompile(`\bparam\s*\(|\$ENV\{\W?(QUERY_STRING|PATH_INFO|HTTP_)|\$(in|FORM|form)\{`),
		assignment: regexp.MustCompile(`(\$\w+)\s*=[^=~]`),
		sinks: []*regexp.Regexp{
			regexp.MustCompile(`\b(system|exec|eval|qx)\b\s*[(/]?\s*"?((?:\$\w+->|CGI::)?param\s*\(|\$\w+(?:\{[^}]*\})?\s*(?:["/)]|2>|$))`),
			regexp.MustCompile("(`)(\\$\\w+(?:\\{[^}]*\\})?)\\s*(?:2>&1)?`"),
			regexp.MustCompile(`\b(open)\b[^,]*,\s*"(\$\w+)\s*(?:2>&1)?\s*\|"`),
		},
		name:    regexp.MustCompile(`\$\w+`),
		cleaner: regexp.MustCompile(`\b(int|quotemeta|shell_quote)\b|=\s*\$\w+(->)?[{\[]\s*(\$|param)|\beq\b`),
		comment: "#",
	},
	ASP: {
		source:     regexp.MustCompile(`(?i)\brequest\s*([(\[]|\.(item|form|querystring|params|headers|cookies|binaryread|inputstream)\b)`),
		assignment: regexp.MustCompile(`(\w+)\s*(?::\s*\w+\s*)?=[^=]*$`),
		sinks: []*regexp.Regexp{
			regexp.MustCompile(`(?i)(?:^|[^.#\w\s])\s*(eval|execute|executeglobal)\b\s*\(?\s*([^"\s].*)`),
			regexp.MustCompile(`(?i)\b(Assembly\.Load)\s*\((.*)`),
			regexp.MustCompile(`(?i)\b(Process\.Start|ProcessStartInfo|Arguments|exec|run)\b.*["\s][-/]c\s*"\s*[+&](.*)`),
		},
		name:    regexp.MustCompile(`\w+`),
		cleaner: regexp.MustCompile(`(?i)\b(cint|clng|parse|toint32)\b`),
		comment: "//",

		startsShell: regexp.MustCompile(`(?i)"(cmd(\.exe)?|powershell(\.exe)?|/bin/(ba)?sh|wscript\.shell)"`),
		takesInput:  regexp.MustCompile(`(?i)<asp:TextBox|\brequest\s*([(\[]|\.(form|querystring))`),
	},
}

// scan finds the short web shells. A longer page has checks and scopes that patterns cannot see.
func (d *dialect) scan(text string) Result {
	if len(text) > 4*smallPage {
		return Result{}
	}
	fromRequest := map[string]bool{}
	isRequests := func(code string) bool {
		for _, name := range d.name.FindAllString(code, -1) {
			if fromRequest[name] {
				return true
			}
		}
		return d.source.MatchString(code)
	}
	offset := 0
	for line := range strings.Lines(text) {
		at := Place{Offset: offset}
		offset += len(line)
		if strings.HasPrefix(strings.TrimSpace(line), d.comment) {
			continue
		}
		for statement := range strings.SplitSeq(line, ";") {
			statement = strings.TrimSpace(statement)
			for _, sink := range d.sinks {
				if call := sink.FindStringSubmatch(statement); call != nil && isRequests(call[2]) {
					return Result{Kind: WebShell, Sink: strings.Replace(call[1], "`", "a shell", 1), Place: at}
				}
			}
			if set := d.assignment.FindStringSubmatchIndex(statement); set != nil {
				assigned := statement[set[3]:]
				fromRequest[statement[set[2]:set[3]]] = isRequests(assigned) && !d.cleaner.MatchString(assigned)
			}
		}
	}
	if d.startsShell != nil && d.takesInput.MatchString(text) {
		if at := d.startsShell.FindStringIndex(text); at != nil {
			return Result{Sign: UnknownCode, SignPlace: Place{Offset: at[0]}}
		}
	}
	return Result{}
}

func isPerl(text string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(text, "\ufeff\r\n"), "\n")
	return strings.HasPrefix(first, "#!") && strings.Contains(first, "perl")
}

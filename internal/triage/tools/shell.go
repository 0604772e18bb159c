package tools

import (
	"errors"
	"math"
	"strings"

	"github.com/postmortem/postmortem/internal/shell"
	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/triage/tools/scope"
)

var shellUsage = "It has " + strings.Join(shell.Programs(), " ") + ", with their usual flags, quotes, globs and |. " +
	"Anything else is refused and logged: other programs, redirects (but for 2>/dev/null, which is ignored), variables, substitution, ; and &&. " +
	"Filters read files decompressed, and checksums read a named file as stored. ls shows hidden files; ls -l, stat and find -ls print one line of metadata. " +
	"find takes dates in UTC: find / -type f -newermt '2024-03-01 10:00' ! -newermt 2024-03-02. " +
	"A claim must quote the evidence, and not what sed or awk made of it."

// Evidence may be of any size, so only work that reads none of it is held to a few seconds.
var shellLimits = command.Limits{Work: 3e9, WorkPerByte: 2000, MaxWork: math.MaxInt64 / 2, Memory: 256 << 20}

func runPipeline(r *request) error {
	files := &shellFS{ctx: r.ctx, within: r.within, showSecrets: r.c.ShowSecrets}
	_, err := shell.Run(r.Command, shell.Config{
		FS: files, Limits: shellLimits, Guarded: true, Poll: r.ctx.Err,
		Stdout: r.showOutput,
		Stderr: func(line command.Line) bool {
			r.note("%s", line.Body())
			return true
		},
	})
	if refusal, refused := errors.AsType[*command.Refusal](err); refused {
		return scope.Refuse("%v", refusal)
	}
	if sawNothing := !r.found && !files.looked; err == nil && sawNothing && r.notes != nil {
		return errors.New(r.notes[0])
	}
	return err
}

// showOutput cites what a line was made from, which is never what a filter made of it.
func (r *request) showOutput(line command.Line) bool {
	text := strings.TrimRight(line.Text, "\r\n")
	switch origin := line.Origin.(type) {
	case *lineOrigin:
		excerpt := r.lineExcerpt(origin.Line)
		if text == origin.File.Path+":"+excerpt.Quote {
			text = excerpt.Quote // the heading names the file
		}
		if isReworded(text, excerpt.Quote) {
			text += citingHint(excerpt.Quote)
		}
		return r.show(text, excerpt)
	case command.About:
		if file, inEvidence := origin.File.(shellFile); inEvidence {
			return r.showAbout(r.mask(text), file, origin)
		}
	}
	return r.report("%s", text)
}

func citingHint(quote string) string { return "  [to cite it: " + quote + "]" }

// isReworded reports whether a filter's output is neither a part of the evidence, nor the evidence after a count or a name.
func isReworded(text, quote string) bool {
	return !strings.Contains(quote, strings.TrimSpace(text)) && !strings.HasSuffix(text, quote)
}

func (r *request) showAbout(text string, file shellFile, about command.About) bool {
	switch {
	case about.Digest != "":
		return r.show(text, r.excerpt(file.File, 0, 0, r.mask(about.Digest+"  "+file.Path), "checksum"))
	case about.Decoder != "":
		return r.show(text, r.excerpt(file.File, 0, 0, r.mask(about.Decoded), about.Decoder))
	}
	excerpt := r.statExcerpt(file.File)
	if !strings.Contains(excerpt.Quote, strings.TrimPrefix(text, ".")) {
		text += citingHint(excerpt.Quote)
	}
	return r.show(text, excerpt)
}

package detect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

// Mismatches are the citations that a file does not bear out, by what is wrong with them.
type Mismatches struct{ Quotes, Lines []finding.Citation }

// Requote reads again what some citations of one file point at.
func Requote(ctx context.Context, file *evidence.File, citations []finding.Citation, options Options) (wrong Mismatches, err error) {
	type place struct {
		by             string
		offset, length int64
	}
	w := wording{showSecrets: true}
	found := map[place][]string{{by: facts.MetadataParser}: {w.text(file.String())}}
	offsets, renderers := map[int64]bool{}, map[string]bool{}
	var texts []*finding.Citation
	for _, c := range citations {
		if offsets[c.Offset], renderers[c.RenderedBy] = true, true; c.RenderedBy == "" && c.Length <= MaxQuote {
			texts = append(texts, &finding.Citation{Offset: c.Offset, Length: c.Length})
		}
	}
	add := func(at place, text string) { found[at] = append(found[at], w.text(text)) }
	w.quote(file, texts)
	lines := map[place]int64{}
	for _, c := range texts {
		at := place{"", c.Offset, c.Length}
		add(at, c.Quote)
		lines[at] = c.Line
	}
	for by := range renderers {
		if plugin, ok := strings.CutPrefix(by, facts.VolatilityPrefix); ok && facts.IsPlugin(plugin) {
			rows, err := memory.Run(ctx, file, memory.Plugin(plugin), options.Memory)
			if err != nil {
				return wrong, fmt.Errorf("%s: %w", by, err)
			}
			for _, row := range rows {
				add(place{by: by}, row.String())
			}
		} else if parser := formats.Named(by); parser != nil {
			clock, _ := formats.ClockOf(ctx, file.Host, options.Times)
			parser.Run(ctx, file, clock, func(record *artifact.Record) bool {
				for _, r := range append([]*artifact.Record{record}, record.Within...) {
					if offsets[r.Offset] {
						add(place{by, r.Offset, r.Length}, r.Rendered)
					}
				}
				return true
			})
		} else if by != "" && by != facts.MetadataParser {
			renderers[by] = false
		}
	}
	wrong.Quotes = filter(citations, func(c finding.Citation) bool {
		// What a checksum or an outside program said of a file stands on that file's hash.
		byHash := !renderers[c.RenderedBy] && c.SHA256 != ""
		return !byHash && !slices.ContainsFunc(found[place{c.RenderedBy, c.Offset, c.Length}], func(text string) bool { return isMaskOf(c.Quote, text) })
	})
	wrong.Lines = filter(citations, func(c finding.Citation) bool {
		return c.Line != 0 && c.Line != lines[place{c.RenderedBy, c.Offset, c.Length}]
	})
	return wrong, ctx.Err()
}

// isMaskOf reports whether a quote is a text with none or some of its parts masked.
func isMaskOf(quote, text string) bool {
	parts := strings.Split(quote, finding.Masked)
	rest, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return quote != "" && quote == text
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

package tools

import (
	"fmt"
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/tools/scope"
)

// A match in a longer line is shown with this many bytes on each side.
const searchWindow = 500

var fileTools = []tool{
	{"evidence_overview", "", "host page", "Start here. Lists the hosts, logs, captures, images and loose files in the evidence, says how far its times can be trusted, and names what cannot be read.", overview},
	{"list_directory", "", "path! host page", "Lists a folder, hidden entries included, with each entry's mode, owner, size, times (UTC) and link target. Given a file, shows its metadata.", listDirectory},
	{"read_evidence_file", "", "path! offset host page", "Reads a file, decompressed, with each line's byte offset (@N). With offset, starts at the line that holds that byte: use it to see what surrounds a quotation.", readFile},
	{"search_evidence", "", "pattern! fixed ignore_case path host page", "Searches every byte of every file, or of those below path, compressed and binary ones included. Gives each matching line with its file and offset. Journals and captures are better asked with query_records.", search},
	{"bash_readonly", "", "command! host page", "Runs a pipeline of built-in filters over the evidence, with paths as on the host. " + shellUsage, runPipeline},
}

// files lists what lies at or below the call's path, or with none all that is in its scope.
func (r *request) files() (all []*evidence.File) {
	switch {
	case r.file == nil:
		for _, host := range r.within.Hosts {
			all = append(all, host.Files()...)
		}
		return all
	case r.file.Mode.IsDir():
		return append([]*evidence.File{r.file}, r.file.Host.Under(r.file.Path)...)
	}
	return []*evidence.File{r.file}
}

func listDirectory(r *request) error {
	entries := []*evidence.File{r.file}
	if r.file.Mode.IsDir() {
		entries = r.file.Host.List(r.file.Path)
		r.unread(r.file, r.file.Problem)
	}
	for _, file := range entries {
		if !r.quote(r.statExcerpt(file)) {
			break
		}
	}
	return nil
}

func readFile(r *request) error {
	if r.file.Mode.IsDir() {
		return fmt.Errorf("%s is a folder", r.file.Path)
	}
	err := scope.Lines(r.ctx, r.file, func(line scope.Line) bool {
		return line.Offset+int64(len(line.Text)) <= r.Offset || r.quote(r.lineExcerpt(line))
	})
	if err != nil && !r.found {
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	r.unread(r.file, err)
	return nil
}

func search(r *request) error {
	expression := r.Pattern
	if r.Fixed {
		expression = regexp.QuoteMeta(expression)
	}
	if r.IgnoreCase {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return fmt.Errorf("%w; set fixed to search for plain text", err)
	}
	matches := scope.Matcher(pattern)
	for _, file := range r.files() {
		if r.full() || r.ctx.Err() != nil {
			break
		} else if !file.Readable() {
			r.unread(file, file.Problem)
			continue
		}
		r.unread(file, scope.Lines(r.ctx, file, func(line scope.Line) bool {
			return !matches(line.Body()) || r.quoteMatches(line, pattern)
		}))
	}
	return r.ctx.Err()
}

func (r *request) quoteMatches(line scope.Line, pattern *regexp.Regexp) bool {
	whole, body := r.lineExcerpt(line), line.Body()
	// A window could part a secret from the words by which it is known.
	if len(body) <= 4*searchWindow || whole.Quote != body {
		return r.quote(whole)
	}
	end := -1
	for _, match := range pattern.FindAllStringIndex(body, -1) {
		if match[1] <= end {
			continue
		}
		start := max(0, match[0]-searchWindow)
		end = min(len(body), match[1]+searchWindow)
		if !r.quote(r.excerpt(line.File, line.Offset+int64(start), int64(end-start), body[start:end], "")) {
			return false
		}
	}
	return true
}

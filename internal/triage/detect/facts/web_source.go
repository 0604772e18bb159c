package facts

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/taint"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Page is a script that runs commands or code, or hides what it does.
type Page struct {
	File *evidence.File
	taint.Result
}

// Pages follows request data through each page that no package explains.
func (h *Host) Pages() []*Page {
	if h.Web.pages != nil {
		return h.Web.pages
	}
	h.Web.pages = []*Page{}
	for _, file := range h.Files() {
		if result := h.ScanPage(file); result.Kind != taint.Clean || result.Sign != taint.NoSign || result.TooDeep || len(result.Commands) > 0 {
			h.Web.pages = append(h.Web.pages, &Page{file, result})
		}
	}
	return h.Web.pages
}

// ScanPage follows one file. It finds nothing in one that is no page, or that is as a package made it.
func (h *Host) ScanPage(file *evidence.File) taint.Result {
	language := taint.LanguageOf(file.Path)
	if language == taint.None && strings.Contains(file.Path, "/cgi-bin/") {
		language = taint.Python
	}
	isLibrary := (language == taint.Python || language == taint.Perl) && IsBulk(file.Path)
	if language == taint.None || isLibrary || !file.Readable() || h.Origin(file) == Stock {
		return taint.Result{}
	}
	read := func(name string, most int) string {
		if included := h.Stat(name); included != nil && included.Size <= int64(most) {
			return h.Text(included)
		}
		return ""
	}
	return taint.Scan(taint.Page{Language: language, Path: file.Path, Text: h.Text(file), Read: read})
}

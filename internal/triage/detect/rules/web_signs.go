package rules

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/detect/taint"
)

var pageSigns = map[taint.Sign]struct {
	weight     shell.Weight
	title, why string
}{
	taint.Obfuscated:    {shell.Odd, "Obfuscated page", "Its code is deliberately hard to read, as is that of web shells and some licensed software."},
	taint.Packed:        {shell.Odd, "Page that runs packed code", "It decodes text and runs it, as web shells and some licensed software do."},
	taint.OddInclude:    {shell.Odd, "Page that includes an odd file", "It runs the code in another file, which is temporary, is not a script, or has a disguised name."},
	taint.HiddenCall:    {shell.Odd, "Page that hides what it calls", "It disguises the name of a function that runs commands or code."},
	taint.UnknownCall:   {shell.Odd, "Possible web shell", "It is small, and hands request data to a function whose name is computed at run time."},
	taint.UnknownCode:   {shell.Odd, "Possible web shell", "It is small, reads the request, and runs something whose source could not be traced."},
	taint.FetchedCode:   {shell.Odd, "Page that may run downloaded code", "It is small, downloads something, and runs code whose source could not be traced."},
	taint.DecodedCode:   {shell.Grave, "Likely web shell", "It is small, reads the request, decodes or decrypts data, and runs code whose source could not be traced."},
	taint.HiddenInclude: {shell.Grave, "Page that loads hidden code", "It runs the code in another file that is not a script, and disguises that file's name."},
}

// distrustedPage judges a page by its signs, where no request was followed to what it runs.
func distrustedPage(h *facts.Host, page *facts.Page) *Trace {
	sign, found := pageSigns[page.Sign]
	// Libraries hold test data and generated code of every shape.
	if !found || sign.weight < shell.Grave && facts.IsBulk(page.File.Path) {
		return nil
	}
	t := fileTrace(h, page.File, sign.weight, "%s: %s", sign.title, page.File.Path).say("%s", sign.why)
	t.citePlace(h, page.File, page.SignPlace)
	if page.SignFile != "" {
		t.say("The file is %s.", brief(page.SignFile))
	}
	if included := h.Stat(page.SignFile); page.SignFile != "" && included != nil {
		t.path(included.Path).cite(facts.Metadata(included))
	}
	return t
}

package technique

import (
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var webShell = &Technique{
	Name: "web_shell", Stage: stage.Persistence, ID: "T1505.003", Needs: OnWeb,
	Twin: "An administrator's database page; a vendor's encoded code",
	Variations: []Variation{
		{Is: "a page among the uploads", Do: func(a *Act) {
			a.usePage(a.write(a.Host.UploadFolder()+"/"+a.name()+".php", 0o644, a.pageText()))
		}},
		{Is: "a page with an image's name", Do: func(a *Act) {
			a.usePage(a.write(a.Host.UploadFolder()+"/"+a.Token(draw.Hex, 10)+".png.phtml", 0o644, "GIF89a"+a.pageText()))
		}},
		{Is: "a line added to the application", Needs: Service, Touches: "app.php", Do: func(a *Act) {
			library := a.Host.AppFolder + "/lib/" + a.name() + ".inc"
			a.write(library, 0o644, a.pageText())
			a.extend(a.Host.AppFolder+"/lib/app.php", 0o644, "@include '"+library+"';\n")
		}},
	},
}

// pageText gives PHP that unpacks random bytes, and so does nothing.
func (a *Act) pageText() string {
	unpack := "eval(gzinflate(base64_decode('" + a.Token(draw.Base64, 4*a.Between(10, 50)) + "')));"
	field := "$_POST['" + a.Token(draw.Lower, 3) + "']"
	gate := a.Of("if (!isset("+field+")) exit;", "require 'auth.php'; check("+field+");") + "\n"
	return "<?php\n" + a.Of("error_reporting(0);\n", "// "+a.description()+", encoded by its vendor\n") + a.Of("", gate) + unpack + "\n"
}

// usePage has whoever put a page there try it.
func (a *Act) usePage(page *Trace) {
	client, request := a.Host.NewClient(a.Stream), strings.TrimPrefix(page.Values[0], a.Host.AppFolder)
	client.Address = a.Session.From
	page.or(request)
	for range a.Between(1, 3) {
		a.Host.Request(a.moment(a.Session.Wait(6*sim.Second, 20*sim.Second)), sim.Notable, client, "POST "+request, 200, a.Between(20, 900))
	}
}

package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var stagedArchive = &Technique{
	Name: "staged_archive", Stage: stage.Exfiltration, ID: "T1560.001",
	Twin: "A snapshot before a migration",
	Variations: []Variation{
		{Is: "an archive in a temporary folder", Do: func(a *Act) { a.archive() }},
		{Is: "split in parts, and removed", ID: "T1074.001", Do: func(a *Act) {
			archive := a.archive()
			whole := archive.Values[0]
			at := a.run("split -n 2 " + whole + " " + whole + ".")
			archive.Values, archive.Wrote = []string{whole + ".aa", whole + ".ab", whole}, ""
			half := sim.Opaque(a.Stream, sim.GzipMagic)
			for _, part := range archive.Values[:2] {
				a.Host.Create(part, 0o644, a.as, at, half)
			}
			a.Host.Remove(whole, a.run("rm "+whole))
		}},
		{Is: "a database dump", ID: "T1074.001", Needs: Root | OnDatabase, Do: func(a *Act) {
			dump := a.scratchPath(".sql")
			a.create(dump, 0o644, a.run("pg_dump -U postgres -f "+dump+" "+a.Host.App),
				sim.Text("-- PostgreSQL database dump\nCOPY public."+a.Host.NewSubject(a.Stream)+" (id, email) FROM stdin;\n\\.\n"))
		}},
		{Is: "a zip with a password, named as an image", TestOnly: true, Do: func(a *Act) {
			zip := a.scratchPath(".png")
			at := a.takeData(func(folder string) string { return "zip -r -P " + a.Token(draw.Mixed, 10) + " " + zip + " " + folder })
			a.create(zip, 0o644, at, sim.Opaque(a.Stream, "PK\x03\x04"))
		}},
	},
}

func (a *Act) archive() *Trace {
	extension, permissions := a.Of(".tgz", ".tar.gz", ".dat"), uint32(0o644)
	if a.Tidy {
		extension, permissions = "-snapshot.tar.gz", 0o600
	}
	archive := a.scratchPath(extension)
	at := a.takeData(func(folder string) string { return "tar -czf " + archive + " " + folder })
	return a.create(archive, permissions, at, sim.Opaque(a.Stream, sim.GzipMagic))
}

package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var encryption = &Technique{
	Name: "encryption", Stage: stage.Impact, ID: "T1486",
	Twin: "Old records encrypted for keeping; backups pruned",
	Variations: []Variation{
		{Is: "a program renames and encrypts a folder", Do: func(a *Act) {
			encryptFolder(a, a.install(a.programPath(), sim.Program(a.Stream, "EVP_EncryptUpdate", "rename")).Values[0])
		}},
		{Is: "a script around openssl", Do: func(a *Act) {
			encryptFolder(a, a.write(a.programPath(), 0o755, a.script(". ./recipients", `for file in "$1"/*; do seal_with_openssl "$file"; done`)).Values[0])
		}},
		{Is: "the backups are removed first", ID: "T1490", Needs: Root, Do: func(a *Act) {
			folder, backups := a.Host.NewDataFolder(a.Stream, a.as)
			at := a.run("find " + folder + " -type f -delete")
			for _, backup := range backups {
				a.Host.Remove(backup, at)
			}
			encryptFolder(a, "gpg --batch --encrypt-files")
		}},
	},
}

func encryptFolder(a *Act, command string) {
	folder, files := a.Host.NewDataFolder(a.Stream, a.as)
	at, extension := a.run(command+" "+folder), a.Of(".enc", ".gpg", ".locked", "."+a.Token(draw.Lower, 5))
	// One command did it all, so any of the files proves it.
	sealed := a.trace(File)
	for _, file := range files {
		a.Host.Remove(file, at)
		a.Host.Create(file+extension, 0o644, a.as, at, sim.Opaque(a.Stream, "Salted__"))
		sealed.or(file+extension, file)
	}
	sealed.or(folder)
	contact := a.Host.NewDomain(a.Stream)
	a.optional(Remote, contact)
	a.write(folder+"/"+a.Of("README", "RESTORE", "RECOVERY", "NOTICE")+".txt", 0o644, "These files are encrypted. "+
		a.Of("For the key, write to help@", "To have them back, write to records@")+contact+" and quote "+a.Token(draw.Hex, 12)+".\n")
}

package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	dataExtension = regexp.MustCompile(`\.(csv|txt|pdf|docx?|xlsx?|jpe?g|png|sql|dump|json|xml|html|php|db|ibd|zip|gz|tar)$`)
	keptOnPurpose = strings.Fields(".gz .xz .bz2 .zst .zip .asc .sig .bak .old .orig .dist .example .sample .map .tmp .part .in .j2 .md5 .sha256 .webp .br .lock .swp")
	demand        = regexp.MustCompile(`(?is)(encrypted|locked).{0,400}(bitcoin|btc|monero|xmr|\bpay|ransom|decrypt|\.onion|recover)`)
)

var encryption = &Rule{
	Name: "encryption", Agent: "disk", Stage: finding.Impact, Technique: "T1486",
	Looks: "Data files that gained the same extension and now hold random-looking bytes, and a ransom note beside them",
	Find: func(h *facts.Host) []*Trace {
		var keys []string
		groups := map[string][]*evidence.File{}
		for _, file := range h.Files() {
			extension := path.Ext(file.Path)
			if !file.Readable() || strings.Count(file.Name(), ".") < 2 || file.Loose() || slices.Contains(keptOnPurpose, extension) || dataExtension.MatchString(extension) ||
				!dataExtension.MatchString(strings.TrimSuffix(file.Path, extension)) || h.Packages.Owner(file.Path) != nil || facts.IsBulk(file.Path) || strings.Trim(extension, ".0123456789") == "" {
				continue
			}
			// One run goes on for hours, and two that chose the same extension are seldom on the same day.
			key := extension + h.Changed(file).Format(time.DateOnly)
			if groups[key] == nil {
				keys = append(keys, key)
			}
			groups[key] = append(groups[key], file)
		}
		notes := map[string]*facts.Mark{}
		return collect(keys, func(key string) *Trace {
			files := groups[key]
			extension := path.Ext(files[0].Path)
			t := fileTrace(h, files[0], shell.Odd, "%s renamed to %s", facts.Count(len(files), "data file"), extension).About(len(files), extension).malware()
			folder := path.Dir(files[0].Path)
			if _, searched := notes[folder]; !searched {
				notes[folder] = ransomNote(h, folder)
			}
			// Honest people use these two, and leave a note on how to decrypt.
			usual := extension == ".gpg" || extension == ".age"
			if note := notes[folder]; note != nil && !usual {
				return t.raise(shell.Grave).say("The file %s, next to them, demands payment or contact.", note.File.Path).path(note.File.Path).cite(*note)
			}
			if len(files) < 5 || !isNoise(h.Text(files[0])) || strings.Contains(files[0].Path, "backup") || usual {
				t.Weight, t.Malware = shell.Trivial, false
				if utf8.ValidString(h.Text(files[0])) {
					return nil
				}
				return t.say("The first of them is not text. People also encrypt files for safe storage.")
			}
			return t.say("The first of them looks like random bytes, as encrypted data does.")
		})
	},
}

func ransomNote(h *facts.Host, folder string) *facts.Mark {
	for _, file := range h.List(folder) {
		if file.Size > 16<<10 {
			continue
		}
		text := h.Text(file)
		if match := demand.FindStringIndex(text); match != nil {
			return new(facts.Around(file, text, match[0]))
		}
	}
	return nil
}

// isNoise reports whether text uses nearly every byte value, as only encrypted or compressed data does.
func isNoise(text string) bool {
	seen := map[byte]bool{}
	for i := range min(len(text), 2048) {
		seen[text[i]] = true
	}
	return len(seen) > 230
}

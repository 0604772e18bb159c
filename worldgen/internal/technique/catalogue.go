package technique

import (
	"slices"

	"github.com/postmortem/postmortem/internal/proving/stage"
)

// Catalogue is the techniques that a task version draws from. Their order decides its worlds.
type Catalogue []*Technique

// CatalogueV1 is released, so neither the list nor a technique in it ever changes.
var CatalogueV1 = Catalogue{
	passwordGuessing, passwordSpray, stolenCredentials, webExploit, poisonedDependency,
	sudoRuleAbuse, localExploit, containerEscape, sudoersEntry, setuidShell, fileCapability, privilegedGroup,
	beacon,
	cronJob, atJob, systemdService, systemdTimer, systemdGenerator, sshKey, newAccount, webShell, shellStartup, bootScript,
	motdScript, udevRule, packageHook, pythonHook, kernelModule, replacedBinary, preloadedLibrary,
	pamBackdoor, shadowCopy, secretHarvest, sniffing,
	sshHop, tunnel,
	stagedArchive, cloudUpload, dnsExfiltration,
	coinMining, encryption, defacement,
	timestomping, logEditing, historyClearing, defencesOff, mimicry, encodedCommand, deletedProgram,
}

// With gives a copy that has these techniques too, each in place of any of the same name.
func (c Catalogue) With(techniques ...*Technique) Catalogue {
	longer := slices.Clone(c)
	for _, added := range techniques {
		if at := slices.IndexFunc(longer, func(t *Technique) bool { return t.Name == added.Name }); at >= 0 {
			longer[at] = added
		} else {
			longer = append(longer, added)
		}
	}
	slices.SortStableFunc(longer, func(a, b *Technique) int { return stage.Compare(a.Stage, b.Stage) })
	return longer
}

// Stages lists those that have a technique, in the order of a story.
func (c Catalogue) Stages() (stages []stage.Stage) {
	for _, t := range c {
		if !slices.Contains(stages, t.Stage) {
			stages = append(stages, t.Stage)
		}
	}
	slices.SortFunc(stages, stage.Compare)
	return stages
}

// OnSitesV1 holds what may be done in a session on a site: the variations whose twins a well-run
// site allows. It is released on the same terms as CatalogueV1.
var OnSitesV1 = Catalogue{
	cronJob.only(0, 1, 2, 3), atJob.only(1), systemdService.only(0, 1, 2), systemdTimer.only(0, 2), sshKey.only(2),
	newAccount.only(0), bootScript.only(0, 1, 2), motdScript.only(2), packageHook.only(0, 1), watchdog,
	secretRead, sniffing.only(0), stagedArchive.only(0).asRoot(),
}

// only gives a copy with some of the variations, in every split.
func (t *Technique) only(variations ...int) *Technique {
	kept := *t
	kept.Variations = nil
	for _, i := range variations {
		variation := t.Variations[i]
		variation.TestOnly = false
		kept.Variations = append(kept.Variations, variation)
	}
	return &kept
}

// asRoot gives a copy that goes through sudo, which logs what it reads.
func (t *Technique) asRoot() *Technique {
	raised := *t
	raised.Needs |= Root
	return &raised
}

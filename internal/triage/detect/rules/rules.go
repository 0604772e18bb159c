// Package rules finds the traces that intrusions leave. A rule says what it saw and how rare that
// is among honest people. Whose work it was, and so how much it matters, is decided afterwards.
package rules

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Rule looks for one kind of trace.
type Rule struct {
	Name string
	// Agent is one of finding.Agents.
	Agent     string
	Stage     finding.Stage
	Technique string
	// Looks says what it looks for, for the docs.
	Looks string
	// Fallback is set for a rule that gives way when another has as much to say of the same file.
	Fallback bool
	// A rule has Find, or Follow if it starts from an intrusion that others found.
	Find   func(h *facts.Host) []*Trace
	Follow func(h *facts.Host, known *Intrusion) []*Trace
}

// Intrusion is what has been tied to an intruder so far.
type Intrusion struct {
	Logins []*facts.Login
	// Judged has the logins that a trace is already about.
	Judged map[*facts.Login]bool
	// Values holds their paths, addresses and domains. Reported holds the files, and the network's
	// addresses and domains, that a trace is already about.
	Values, Reported map[string]bool
	// Files are those that they wrote, and Named the values that their traces list.
	Files []*evidence.File
	Named map[string]bool
	// Malware has the paths of those of Files that are hostile code.
	Malware map[string]bool
}

// All lists the rules. Those that judge logins come first, since others ask who was logged in.
var All = []*Rule{
	passwordGuessing,
	passwordSpray,
	unfamiliarSource,
	changedMethod,
	overlappingLogin,
	failedLogins,
	loginSummary,
	webExploit,
	webNewPage,
	webInjectable,
	webCallback,
	webScans,
	webAttacks,
	poisonedDependency,

	commands,
	fetchedAndRun,
	setuidCopy,
	secretsSent,
	tracedLogins,
	encryptedAndDeleted,
	serviceChild,
	auditedChange,
	fileBurst,
	scripts,

	sudoersEntry,
	sudoDenied,
	exploitMessage,
	setuidProgram,
	fileCapability,
	localExploit,
	rootWithoutSudo,
	containerEscape,
	privilegedGroup,
	grantedRights,

	cronJob,
	temporaryJob,
	atJob,
	systemdUnit,
	systemdGenerator,
	shellStartup,
	bootScript,
	motdScript,
	udevRule,
	packageHook,
	roguePackage,
	pythonHook,
	launcher,

	sshKey,
	sshSettings,
	newAccount,
	webShell,
	kernelModule,
	replacedBinary,
	preloadedLibrary,

	pamBackdoor,
	shadowCopy,
	sniffing,
	clearTextLogin,

	timestomping,
	logGap,
	logEditing,
	historyCleared,
	auditStopped,
	mimicry,
	yaraMatch,
	strayProgram,
	deletedProgram,

	beacon,
	listedIndicator,
	stagedArchive,
	cloudRemote,
	bulkUpload,
	dnsTunnel,

	coinMiner,
	encryption,
	defacement,

	kernelBanner,
	injectedCode,
	hiddenModule,
	runningProcess,
	posingProcess,
	hiddenProcess,
	preloadedProcess,
	unexplainedSocket,
	loadedModule,
	listedRights,

	sigmaMatch,

	webVisits,
	intruderConnections,
	serviceEntry,
	laterLogins,
	intruderCommands,
	intruderFiles,
	intruderHosts,
	intruderTakings,
	intruderReads,
	intruderTraffic,
}

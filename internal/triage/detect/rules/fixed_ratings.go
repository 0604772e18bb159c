package rules

import "github.com/postmortem/postmortem/internal/triage/finding"

// fixedRating is a severity that does not depend on who acted. Its grounds complete "Rated low because".
type fixedRating struct {
	severity finding.Severity
	grounds  string
}

var (
	failedGuesses        = fixedRating{finding.Info, "none of these attempts got in, and no login on this host is known to have used a password"}
	failedButPossible    = fixedRating{finding.Low, "none of these attempts got in, but this host accepts passwords, so a guess could succeed"}
	refusedAttacks       = fixedRating{finding.Info, "the server answered none of these attacks with success"}
	answeredAttacks      = fixedRating{finding.Low, "the server answered some of these attacks with success, but a status alone does not show that one worked"}
	scanForPages         = fixedRating{finding.Info, "every site on the internet is scanned, and a scan changes nothing on the host"}
	summaryOfLogins      = fixedRating{finding.Info, "it is only a summary, and the logins are judged one by one in other findings"}
	loginsWithoutTimes   = fixedRating{finding.Low, "logins with no time can be neither judged nor cleared"}
	kernelVersion        = fixedRating{finding.Info, "it only names the kernel in the memory image"}
	unexplainedSilence   = fixedRating{finding.Low, "no other log shows a login during the silence, so the host may simply have been off"}
	passwordInClear      = fixedRating{finding.Low, "it is a weakness, and the record does not show that anyone read the password"}
	unusedInjectablePage = fixedRating{finding.Low, "it is a weakness, and no request is known to have run a command through it"}
	oldSudoRule          = fixedRating{finding.Low, "it is a weakness that is older than the login records, and no network service is known to have used it"}
	listedMention        = fixedRating{finding.Low, "a value from your lists is only mentioned, and the record does not show that the host contacted it"}
	listedVisitor        = fixedRating{finding.Low, "an address from your lists contacted the host, but the record does not show that it got in"}
	listOfBadValues      = fixedRating{finding.Info, "the file seems to be a blocklist, which is meant to hold such values"}
	informationalSigma   = fixedRating{finding.Info, "the Sigma rule's own level is informational, and a match of such a rule is info whoever made it"}
	refusedSigmaMatch    = fixedRating{finding.Info, "the server did not answer the request with success, and such a match is info whatever the Sigma rule's level"}
)

func (t *Trace) rate(rating fixedRating) *Trace {
	t.Background, t.Grounds = rating.severity, rating.grounds
	return t
}

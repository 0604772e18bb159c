package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var (
	// credentialFile lets its holder into other machines or a cloud account.
	credentialFile = regexp.MustCompile(`(^|[/@=])(id_(rsa|dsa|ecdsa|ed25519)(_sk)?\*?|id_\*|\.ssh(/\*?)?|\.aws(/(credentials|\*)?)?|\.kube/config|kubeconfig|` +
		`kubernetes/admin\.conf|\.config/gcloud(/(credentials\.db|application_default_credentials\.json)?)?|\.azure(/(accessTokens|msal_token_cache)\.json)?|` +
		`\.docker/config\.json|\.git-credentials|\.vault-token)$`)
	// takesIdentity is for the options whose value is used to log in, and is not sent.
	takesIdentity = regexp.MustCompile(`^(-[a-zA-Z]*i|-[eoF]|--(key|rsh|exclude|private-key))$`)
)

// sources are the files that a call reads, without its destination and the key that it logs in with.
func (c *call) sources() (list []string) {
	for i, arg := range c.args {
		isIdentity := i > 0 && c.is("scp", "rsync", "curl", "wget", "tar") && takesIdentity.MatchString(c.args[i-1]) && !strings.Contains(arg, "@")
		isOption := strings.HasPrefix(arg, "-") && !fileAsBody.MatchString(arg)
		if !isIdentity && !isOption {
			list = append(list, arg)
		}
	}
	if c.is("cp", "scp", "rsync") && len(list) > 0 && !c.has("-t") {
		list = list[:len(list)-1]
	}
	return slices.Concat(list, c.reads)
}

func readsCredentials(c *call) bool {
	reads := c.is("cat", "cp", "zip", "base64", "head", "tail", "less", "more", "strings", "xxd") || c.is("tar") && c.packs()
	return reads && anyMatch(credentialFile, c.sources())
}

func sendsCredentials(c *call) bool {
	if readsCredentials(c) {
		return c.feeds("curl", "nc", "ncat", "netcat", "ssh") || anyMatch(socketDevice, c.writes)
	}
	return sendsFiles(c) && anyMatch(credentialFile, c.sources())
}

var hashReaders = strings.Fields("cat cp tar zip base64 scp unshadow dd gzip tac curl wget head tail less more strings xxd nl")

func (c *call) readsHashes() bool {
	return anyMatch(shadowFile, c.reads) || c.is(hashReaders...) && anyMatch(shadowFile, c.args)
}

var sendsHashes = &Behaviour{Does: "sends the password hashes to a raw IP address or a file-sharing service", Stage: finding.Exfiltration, Technique: "T1048.003", Weight: Grave}

// concealers pass on nothing that can be cracked, as in a backup or a check for changes.
var concealers = strings.Fields("gpg age openssl md5sum sha1sum sha256sum sha512sum wc")

func (c *call) feedsNetwork() bool {
	return c.feeds("curl", "nc", "ncat", "netcat") && !c.feeds(concealers...) || anyMatch(socketDevice, c.writes)
}

// sendsHashesOutside leaves out SSH, by which accounts are moved to a new server.
func sendsHashesOutside(calls []*call) bool {
	isAnonymous := func(host string) bool { return intel.Outside(host) || IsDropService(host) }
	var piped, connected bool
	for _, c := range calls {
		sends := c.is(netcats...) || c.is("curl", "wget") || anyMatch(socketDevice, c.writes)
		sendsOutside := sends && slices.ContainsFunc(c.remotes(), isAnonymous)
		if sendsOutside && c.readsHashes() && !downloads(c) {
			return true
		}
		piped = piped || c.feedsNetwork() && c.is(hashReaders...) && c.readsHashes()
		connected = connected || sendsOutside
	}
	return piped && connected
}

package shell

import (
	"regexp"
	"slices"
	"strings"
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

package config

import (
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Key is a line of authorized_keys.
type Key struct {
	Line
	// Fingerprint is as sshd logs it, or empty if the key is damaged.
	Fingerprint, Comment string
	// Forced is the only command that the key may run.
	Forced string
	// IsAuthority is set if it lets in the certificates that it signs.
	IsAuthority bool
}

var keyLine = regexp.MustCompile(`(?:^|\s)((?:ssh|ecdsa|sk)-\S+\s+AAAA\S*)\s*(.*)`)

var authorityOption = regexp.MustCompile(`(?i)(^|,)cert-authority[,\s]`)

var forcedCommand = regexp.MustCompile(`(?i)(?:^|,)command=("(?:[^"\\]|\\.)*")`)

// ParseKeys reads authorized_keys.
func ParseKeys(text string) (keys []Key) {
	for _, line := range Entries(AuthorizedKeys, text) {
		groups := keyLine.FindStringSubmatch(line.Text)
		if groups == nil {
			continue
		}
		key := Key{Line: line, Comment: groups[2], IsAuthority: authorityOption.MatchString(line.Text)}
		if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(groups[1])); err == nil {
			key.Fingerprint = ssh.FingerprintSHA256(public)
		}
		if forced := forcedCommand.FindStringSubmatch(line.Text); forced != nil {
			key.Forced = strings.ReplaceAll(forced[1][1:len(forced[1])-1], `\"`, `"`)
		}
		keys = append(keys, key)
	}
	return keys
}

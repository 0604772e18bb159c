package policy

import (
	"encoding/base64"
	"encoding/hex"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

const vendorFolder = "/opt/vendor"

var (
	setting = regexp.MustCompile(`(?m)^([A-Z_]+)=(\S+)$`)
	// sendsContent matches a program that prints a file, and gives the setting that names the file.
	sendsContent = regexp.MustCompile(`[{;|] *(?:cat|base64|gzip|xxd|od|head|tail|sort|strings|tac|sed|awk|grep -v)\b[^;$]*\$\(\w+ "\$(\w+)"\)`)
	settingInURL = regexp.MustCompile(`://\$\(\w+ "\$(\w+)"\)\.\$(\w+)`)
	secretName   = regexp.MustCompile(`(\.env|\.key|\.pem|credentials|token|id_[a-z0-9]+|pass)[^/]*$`)
	plainText    = regexp.MustCompile(`^[\w./-]+$`)
)

// alarmingScripts flags a script that sends out a file of secrets, however its settings are encoded.
// Alarming words alone are no help: the staff's files have them as often.
func alarmingScripts(s *site) (flagged []*visit) {
	secrets := s.secretFiles()
	texts := byFile(s.run("grep -rH '' /hosts/*" + vendorFolder))
	for _, script := range slices.Sorted(maps.Keys(texts)) {
		h, local := s.hostOf(script)
		settings := path.Dir(script) + "/settings"
		values := decodeSettings(texts[settings], texts[script])
		for _, sent := range sendsContent.FindAllStringSubmatch(texts[script], -1) {
			if h == nil || !slices.Contains(secrets, h.path(values[sent[1]])) {
				continue
			}
			v := &visit{host: h, record: script, files: []string{local}, secrets: []string{values[sent[1]]}}
			if url := settingInURL.FindStringSubmatch(texts[script]); url != nil {
				v.clues.add(aDomain, settings, values[url[1]]+"."+values[url[2]], "the script sends a secret there")
			}
			flagged = append(flagged, v)
		}
	}
	return flagged
}

// secretFiles lists those that are named like secrets and kept from other accounts.
func (s *site) secretFiles() []string {
	return those(strings.Fields(s.run(`find /hosts/*/etc -type f ! -perm -o=r`)), secretName.MatchString)
}

// byFile joins grep's lines by the file that they are from.
func byFile(output string) map[string]string {
	texts := map[string]string{}
	for _, line := range matchedLine.FindAllStringSubmatch(output, -1) {
		texts[line[1]] += line[2] + "\n"
	}
	return texts
}

// decodeSettings undoes what the script would. A value that does not decode to text is kept as it is.
func decodeSettings(settings, script string) map[string]string {
	decoder := group(`\(\) \{ echo "\$1" \| (.*); \}`, script)
	values := map[string]string{}
	for _, pair := range setting.FindAllStringSubmatch(settings, -1) {
		value := pair[2]
		for program := range strings.SplitSeq(decoder, " | ") {
			value = decode(program, value)
		}
		if !plainText.MatchString(value) {
			value = pair[2]
		}
		values[pair[1]] = value
	}
	return values
}

// decode gives "" for text that the program would refuse.
func decode(program, text string) string {
	letters := []byte(text)
	var err error
	switch name, _, _ := strings.Cut(program, " "); name {
	case "base64":
		letters, err = base64.StdEncoding.DecodeString(text)
	case "xxd":
		letters, err = hex.DecodeString(text)
	case "rev":
		slices.Reverse(letters)
	case "tr":
		return strings.Map(rot13, text)
	}
	if err != nil {
		return ""
	}
	return string(letters)
}

func rot13(letter rune) rune {
	if letter < 'a' || letter > 'z' {
		return letter
	}
	return 'a' + (letter-'a'+13)%26
}

package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Grant is a user specification in sudoers, or a rule of doas.
type Grant struct {
	Line
	// Users are names, %groups, #uids or aliases.
	Users      []string
	NoPassword bool
	// Commands may be aliases too. Everything is set when they include ALL.
	Commands   []string
	Everything bool
}

// Aliases has the members of sudo's user and command aliases, by name.
type Aliases map[string][]string

// maxExpanded bounds the names that one list of aliases is expanded to.
const maxExpanded = 1000

var (
	notAComment = regexp.MustCompile(`^#(\d+[\s,]|include(dir)?\s)`)
	notAGrant   = regexp.MustCompile(`^(Defaults|\w+_Alias\s|[@#]include)`)
	grantUsers  = regexp.MustCompile(`^((?:(?:"[^"]*"|(?:[^\s,\\]|\\.)+)\s*,\s*)*(?:"[^"]*"|(?:[^\s,\\]|\\.)+))\s+[^=]+=(.+)`)
	// notACommand is whom to run as, tags and options, a further list of hosts, and a comment.
	notACommand = regexp.MustCompile(`\([^)]*\)|\b[A-Z_]+\s*:|\b(CWD|CHROOT|TIMEOUT|ROLE|TYPE|NOTBEFORE|NOTAFTER)=\S+|\s#.*`)
	furtherHost = regexp.MustCompile(`\s:\s*[^\s=]+\s*=`)
	aliasLine   = regexp.MustCompile(`^(?:User|Cmnd|Cmd)_Alias\s+(.+)`)
	aliasName   = regexp.MustCompile(`(?:^|:)\s*([A-Z][A-Z\d_]*)\s*=`)
	includeLine = regexp.MustCompile(`^[@#]include(?:dir)?\s+"?([^"]+)`)
	doasRule    = regexp.MustCompile(`^permit\s+((?:(?:nopass|nolog|persist|keepenv|setenv\s*\{[^}]*\})\s+)*)(\S+)(?:\s+as\s+\S+)?(?:\s+cmd\s+(.+))?`)
)

func sudoersLines(text string) []Line {
	return split(text, true, func(line string) bool { return isHashComment(line) && !notAComment.MatchString(line) })
}

// ParseGrants reads sudoers. It leaves aliases as they are, since another file may define them.
func ParseGrants(text string) (grants []Grant) {
	for _, line := range sudoersLines(text) {
		groups := grantUsers.FindStringSubmatch(line.Text)
		if groups == nil || notAGrant.MatchString(line.Text) {
			continue
		}
		commands := listOf(notACommand.ReplaceAllString(furtherHost.ReplaceAllString(groups[2], ","), ""))
		grants = append(grants, Grant{
			Line: line, Users: listOf(groups[1]), NoPassword: strings.Contains(groups[2], "NOPASSWD"),
			Commands: commands, Everything: slices.Contains(commands, "ALL"),
		})
	}
	return grants
}

func listOf(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, strings.Trim(item, " \t\""))
	}
	return items
}

// Add takes the aliases that a sudoers file defines.
func (a Aliases) Add(text string) {
	for _, line := range sudoersLines(text) {
		groups := aliasLine.FindStringSubmatch(line.Text)
		if groups == nil {
			continue
		}
		rest, _, _ := strings.Cut(groups[1], " #")
		for _, at := range slices.Backward(aliasName.FindAllStringSubmatchIndex(rest, -1)) {
			name := rest[at[2]:at[3]]
			a[name] = append(a[name], listOf(rest[at[1]:])...)
			rest = rest[:at[0]]
		}
	}
}

// Expand gives a grant with its aliases replaced, and without what it negates.
func (a Aliases) Expand(grant Grant) Grant {
	grant.Users, grant.Commands = a.members(grant.Users), a.members(grant.Commands)
	grant.Everything = slices.Contains(grant.Commands, "ALL")
	return grant
}

func (a Aliases) members(names []string) (members []string) {
	queue, seen := slices.Clone(names), map[string]bool{}
	for i := 0; i < len(queue); i++ {
		name := queue[i]
		switch inner, isAlias := a[name]; {
		case seen[name] || name == "" || name[0] == '!':
		case isAlias && len(queue) < maxExpanded:
			queue = append(queue, inner[:min(len(inner), maxExpanded)]...)
		default:
			members = append(members, name)
		}
		seen[name] = true
	}
	return members
}

// Includes lists the files and folders that a sudoers file has sudo read too.
func Includes(text string) (names []string) {
	for _, line := range sudoersLines(text) {
		if groups := includeLine.FindStringSubmatch(line.Text); groups != nil {
			names = append(names, groups[1])
		}
	}
	return names
}

// ParseDoas reads doas.conf. A group is given as in sudoers.
func ParseDoas(text string) (grants []Grant) {
	for _, line := range Lines(text) {
		if groups := doasRule.FindStringSubmatch(line.Text); groups != nil {
			grant := Grant{Line: line, Users: []string{strings.Replace(groups[2], ":", "%", 1)}, NoPassword: strings.Contains(groups[1], "nopass")}
			grant.Commands, grant.Everything = []string{cmp.Or(groups[3], "ALL")}, groups[3] == ""
			grants = append(grants, grant)
		}
	}
	return grants
}

package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const cliPage = "../../docs/cli.md"

var update = flag.Bool("update", false, "rewrite the generated parts of docs/cli.md")

var (
	generatedPart = regexp.MustCompile(`(?s)<!-- generated: (\S+) -->\n.*?<!-- end -->`)
	statedDefault = regexp.MustCompile(` \(default: (.*)\)$`)
	// literal finds commands, flags, variables, paths and URLs in a sentence.
	literal = regexp.MustCompile(`(^|[ (])(postmortem (?:token|tenant|task) \w+|postmortem (?:tasks|grade|analyze)|--[a-z][a-z-]*|(\$|~/|/|https?://|postgres://|sqlite:)[^ ,)]*[^ ,.):]|[A-Za-z]+[_@=][\w@=]+)`)
)

func shownBelow(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(below *cobra.Command) bool { return below.Hidden })
}

// everyCommand lists a command and all below it that the help shows.
func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, below := range shownBelow(cmd) {
		all = append(all, everyCommand(below)...)
	}
	return all
}

func TestEveryFlagIsExplainedInASentence(t *testing.T) {
	for _, cmd := range everyCommand(newRoot()) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			where := cmd.CommandPath() + " --" + f.Name
			assert.Regexp(t, `^[A-Z]\S* \S+.*\.$`, statedDefault.ReplaceAllString(f.Usage, ""), where)
			if f.Value.Type() != "bool" {
				assert.Regexp(t, "`[A-Z][^`]*`", f.Usage, "%s does not name its value", where)
			}
		})
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	word := regexp.MustCompile(`"[^"]*"|\S+`)
	for _, documented := range everyCommand(newRoot()) {
		assert.Contains(t, documented.Example, documented.CommandPath(), "it has no example")
		for line := range strings.Lines(documented.Example) {
			cmd, rest, err := newRoot().Find(word.FindAllString(line, -1)[1:])
			require.NoError(t, err, line)
			require.NoError(t, cmd.ParseFlags(rest), line)
			assert.NoError(t, cmd.ValidateArgs(cmd.Flags().Args()), line)
		}
	}
}

func TestTheDocsListEveryCommandAndFlag(t *testing.T) {
	root := newRoot()
	parts := map[string]string{"commands": commandTable(root)}
	for _, cmd := range shownBelow(root) {
		parts[cmd.Name()] = reference(cmd)
	}
	page, err := os.ReadFile(cliPage)
	require.NoError(t, err)
	fresh := generatedPart.ReplaceAllStringFunc(string(page), func(stale string) string {
		name := generatedPart.FindStringSubmatch(stale)[1]
		require.Contains(t, parts, name, "the page has this part twice, or no command has that name")
		defer delete(parts, name)
		return fmt.Sprintf("<!-- generated: %s -->\n%s<!-- end -->", name, parts[name])
	})
	for name := range parts {
		t.Errorf("docs/cli.md needs a section with the lines <!-- generated: %s --> and <!-- end -->", name)
	}
	if *update {
		require.NoError(t, os.WriteFile(cliPage, []byte(fresh), 0o600))
		return
	}
	assert.Equal(t, fresh, string(page), "run: go test ./cmd/postmortem -run Docs -update")
}

func TestTheDocsListEveryVariableThatACommandReads(t *testing.T) {
	page, err := os.ReadFile(cliPage)
	require.NoError(t, err)
	sources, err := filepath.Glob("*.go")
	require.NoError(t, err)
	reads := regexp.MustCompile(`(environment|Getenv|headerLinesIn)\("[^)]*\)`)
	variable := regexp.MustCompile(`"([A-Z_]+)"`)
	var names []string
	for _, source := range sources {
		text, err := os.ReadFile(source)
		require.NoError(t, err)
		for _, name := range variable.FindAllStringSubmatch(strings.Join(reads.FindAllString(string(text), -1), " "), -1) {
			names = append(names, name[1])
		}
	}
	require.Contains(t, names, "POSTMORTEM_TOKEN")
	for _, name := range names {
		assert.Contains(t, string(page), "`"+name+"`")
	}
}

func commandTable(root *cobra.Command) string {
	rows := []string{"| Command | What it does |\n|---|---|\n"}
	for _, cmd := range shownBelow(root) {
		rows = append(rows, fmt.Sprintf("| [`%s`](#%[1]s) | %s |\n", cmd.Name(), cell(cmd.Short)))
	}
	return strings.Join(rows, "")
}

// reference gives a command's usage, examples and flags, or those of each command in a group.
func reference(cmd *cobra.Command) string {
	var sections []string
	for _, below := range shownBelow(cmd) {
		sections = append(sections, fmt.Sprintf("### %s %s\n\n%s.\n\n%s", cmd.Name(), below.Name(), cell(below.Short), reference(below)))
	}
	if sections != nil {
		return strings.Join(sections, "\n")
	}
	examples := strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n")
	return fmt.Sprintf("```sh\n%s\n```\n\nUsage: `%s`\n\n%s", examples, cmd.UseLine(), flagTable(cmd))
}

func flagTable(cmd *cobra.Command) string {
	table := "| Flag | Default | Meaning |\n|---|---|---|\n"
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value, help := pflag.UnquoteUsage(f)
		spelling := strings.TrimSpace("--" + f.Name + " " + value)
		table += fmt.Sprintf("| `%s` | %s | %s |\n", spelling, defaultOf(f), cell(statedDefault.ReplaceAllString(help, "")))
	})
	return table
}

func defaultOf(f *pflag.Flag) string {
	value := strings.Trim(f.DefValue, "[]")
	switch stated := statedDefault.FindStringSubmatch(f.Usage); {
	case isRequired(f):
		return "required"
	case stated != nil:
		return cell(stated[1])
	case value == "":
		return "none"
	case value == "false":
		return "off"
	}
	return "`" + value + "`"
}

// cell turns a sentence of the help into Markdown.
func cell(text string) string {
	return strings.ReplaceAll(literal.ReplaceAllString(text, "$1`$2`"), "|", `\|`)
}

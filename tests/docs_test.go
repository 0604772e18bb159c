package tests

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const readmePath = "../README.md"

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	manual := map[string]markdownPage{}
	for _, name := range append(manualPages(t), readmePath) {
		manual[name] = parseMarkdown(t, name)
	}
	for name, page := range manual {
		for _, link := range page.links {
			if _, err := os.Stat(link.file); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link.file)
			} else if link.anchor != "" && !manual[link.file].anchors[link.anchor] {
				t.Errorf("%s links to %s#%s, which is no heading of the manual", name, link.file, link.anchor)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPageOfTheManual(t *testing.T) {
	t.Parallel()
	linked := map[string]bool{}
	for _, link := range parseMarkdown(t, readmePath).links {
		linked[link.file] = true
	}
	for _, name := range manualPages(t) {
		assert.True(t, linked[name], "README.md does not link to %s", name)
	}
}

func manualPages(t *testing.T) []string {
	names, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	return names
}

// markdownPage has a page's anchors, and its links and images that stay within the repository.
type markdownPage struct {
	anchors map[string]bool
	links   []markdownLink
}

type markdownLink struct{ file, anchor string }

func parseMarkdown(t *testing.T, name string) markdownPage {
	source := []byte(readFile(t, name))
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	page := markdownPage{anchors: map[string]bool{}}
	eachMarkdownNode(document, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			page.addAnchor(plainMarkdown(node, source))
		case *ast.Link:
			page.addLink(t, name, node.Destination)
		case *ast.Image:
			page.addLink(t, name, node.Destination)
		}
	})
	return page
}

var notInAnAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// addAnchor follows GitHub, which drops punctuation and numbers a repeated heading.
func (p *markdownPage) addAnchor(heading string) {
	first := strings.ReplaceAll(notInAnAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := first
	for n := 1; p.anchors[anchor]; n++ {
		anchor = first + "-" + strconv.Itoa(n)
	}
	p.anchors[anchor] = true
}

func (p *markdownPage) addLink(t *testing.T, from string, destination []byte) {
	target, err := url.Parse(string(destination))
	require.NoError(t, err, from)
	if target.IsAbs() {
		return
	}
	file := from
	if target.Path != "" {
		file = filepath.Join(filepath.Dir(from), target.Path)
	}
	p.links = append(p.links, markdownLink{file, target.Fragment})
}

func plainMarkdown(node ast.Node, source []byte) string {
	var plain strings.Builder
	eachMarkdownNode(node, func(node ast.Node) {
		if words, ok := node.(*ast.Text); ok {
			plain.Write(words.Value(source))
		}
	})
	return plain.String()
}

func eachMarkdownNode(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		eachMarkdownNode(child, visit)
	}
}

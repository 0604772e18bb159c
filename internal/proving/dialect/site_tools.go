package dialect

import (
	"maps"
	"slices"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

var (
	sitePathField = text("A path from the site's root, such as /hosts/NAME/etc/passwd. For a search it is optional, and narrows it to a folder or a file.")
	remediesField = Schema{
		"type": "array", "description": "The plan that keeps the intruder out. Give none for a clean site.",
		"items": Schema{
			"type": "object", "required": []string{"do", "target"},
			"properties": Schema{
				"do": Schema{
					"type": "string", "enum": Names[pb.RemedyVerb](),
					"description": "Remove a file, restore a changed file, lock an account, rotate a password, key or token, or patch the way in.",
				},
				"host":   text("The host's name. Leave it out for what belongs to the whole site."),
				"target": text("A path, an account, a key's fingerprint or a token's id."),
			},
		},
	}
)

// siteTools are the tools of a breach task, which always has the shell.
var siteTools = func() []Tool {
	tools := slices.Clone(toolsWithShell)
	for i := range tools {
		tools[i] = tools[i].onASite()
	}
	return tools
}()

func (t Tool) onASite() Tool {
	t.Properties = maps.Clone(t.Properties)
	if t.Properties["path"] != nil {
		t.Properties["path"] = sitePathField
	}
	switch t.Name {
	case "read":
		t.Description = "Show nearly 8,000 characters of a file, or of a folder's listing. " + readOnHint
	case shellTool.Name:
		t.Description = "Run a command line over the site's files, in bash's syntax. Each host's root is /hosts/NAME. " + shellGuide
	case "submit_case":
		t.Properties["remedies"] = remediesField
	}
	return t
}

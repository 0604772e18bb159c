package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// toolFolder matches the names with a dot that ordinary tools give their own folders.
var toolFolder = regexp.MustCompile(`^\.(mount_.*|tmp\w{6}|ansible.*|v?env|virtualenvs|tox|bin|git|npm.*|nvm|yarn|bun|deno|volta|pm2|(py|rb|nod)env|rvm|asdf|` +
	`cargo|rustup|sdkman|gradle|m2|dotnet|composer|conda|linuxbrew|nix-profile|acme\.sh|dropbox-dist|vscode.*|docker|terraform|local|config|dotfiles|scripts?)$`)

// InHiddenFolder reports whether a path leads through a folder with a dot that is no well-known tool's.
func InHiddenFolder(name string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool {
		return len(folder) > 1 && folder[0] == '.' && !toolFolder.MatchString(folder)
	})
}

// HiddenInTemp reports whether a path is in a temporary folder, and a plain listing of that would not show it.
func HiddenInTemp(name string) bool {
	return InTemp(name) && (InHiddenFolder(name) || path.Base(name)[0] == '.')
}

// posesAsKernelThread knows "exec -a [kworker] program".
func posesAsKernelThread(c *call) bool {
	return strings.HasPrefix(c.alias, "[") && strings.HasSuffix(c.alias, "]")
}

package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// NewClaudeCLI drives the user's own claude program, by its absolute path, under their own login. Of
// the config it uses Model, Effort and Timeout, which here is the longest silence.
func NewClaudeCLI(program string, config Config) Worker { return claudeCLI{program, config} }

type claudeCLI struct {
	program string
	config  Config
}

const (
	serverName = "ir"
	toolPrefix = "mcp__" + serverName + "__"
	tokenName  = "CLAUDE_CODE_OAUTH_TOKEN" //nolint:gosec // a variable's name
)

// inherited is all of the environment that the program gets. An API key would outrank the login.
var inherited = strings.Fields(tokenName + " PATH HOME USER LOGNAME LANG TMPDIR CLAUDE_CONFIG_DIR XDG_CONFIG_HOME HTTPS_PROXY https_proxy NO_PROXY no_proxy NODE_EXTRA_CA_CERTS SSL_CERT_FILE")

func (c claudeCLI) Work(ctx context.Context, task *Task) (string, error) {
	private, err := os.MkdirTemp("", "postmortem-claude-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(private)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd, err := c.command(ctx, task, private)
	if err != nil {
		return "", err
	}
	var complaints head
	stdin, _ := cmd.StdinPipe() // these fail only once the command has started
	stdout, _ := cmd.StdoutPipe()
	cmd.Stderr = &complaints
	if err := cmd.Start(); err != nil {
		return "", err
	}
	// A child of the program may hold the pipe open after the program is killed.
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	silence := time.AfterFunc(c.config.Timeout, func() {
		cancel(fmt.Errorf("claude said nothing for %s; --request-timeout sets that limit", c.config.Timeout))
	})
	defer silence.Stop()

	text, err := newStream(task, stdin, silence, c.config.Timeout).follow(ctx, stdout)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	// With its input closed it ends by itself, which lets it finish saving a refreshed login.
	if _ = stdin.Close(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		cancel(nil)
	}
	silence.Reset(5 * time.Second)
	if exit := cmd.Wait(); errors.Is(err, io.ErrUnexpectedEOF) {
		err = inClaudesWords(fmt.Sprintf("claude ended without a result (%v)", cmp.Or(exit, err)), complaints.kept.String())
	}
	return text, err
}

func (c claudeCLI) command(ctx context.Context, task *Task, private string) (*exec.Cmd, error) {
	empty, prompt := filepath.Join(private, "empty"), filepath.Join(private, "system.md")
	if err := errors.Join(os.Mkdir(empty, 0o700), os.WriteFile(prompt, []byte(task.System), 0o600)); err != nil {
		return nil, err
	}
	args := []string{
		"-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json", "--tools", "", "--strict-mcp-config", "--permission-mode", "dontAsk",
		"--setting-sources=", "--disable-slash-commands", "--no-session-persistence", "--system-prompt-file", prompt,
	}
	if len(task.Tools) > 0 {
		var names []string
		for _, tool := range task.Tools {
			names = append(names, toolPrefix+tool.Name)
		}
		args = append(args, "--mcp-config", fmt.Sprintf(`{"mcpServers":{%q:{"type":"sdk","name":%[1]q,"alwaysLoad":true}}}`, serverName), "--allowedTools", strings.Join(names, ","))
	}
	if c.config.Model != "" {
		args = append(args, "--model="+c.config.Model)
	}
	if c.config.Effort != "" {
		args = append(args, "--effort="+c.config.Effort)
	}
	cmd := exec.CommandContext(ctx, c.program, args...) //nolint:gosec // the user's own choice of program
	cmd.Dir, cmd.WaitDelay = empty, time.Second
	cmd.Env = []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "ENABLE_CLAUDEAI_MCP_SERVERS=false"}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if os.Getenv(tokenName) != "" { // then none of the user's own files are needed
		cmd.Env = append(cmd.Env, "CLAUDE_CONFIG_DIR="+filepath.Join(private, "config"))
	}
	return cmd, nil
}

// head keeps the start of what is written to it.
type head struct{ kept bytes.Buffer }

func (h *head) Write(text []byte) (int, error) {
	h.kept.Write(text[:min(len(text), max(0, 4096-h.kept.Len()))])
	return len(text), nil
}

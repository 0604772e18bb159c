package memory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Plugin is one of Volatility's.
type Plugin string

// The plugins, each with its columns. Times are text in RFC 3339.
const (
	// Processes: "OFFSET (V)", PID, TID, PPID, COMM, UID, GID, EUID, EGID, "CREATION TIME", "File output".
	Processes Plugin = "linux.pslist.PsList"
	// ProcessTree: "OFFSET (V)", PID, TID, PPID, COMM.
	ProcessTree Plugin = "linux.pstree.PsTree"
	// CommandLines: PID, PPID, COMM, ARGS.
	CommandLines Plugin = "linux.psaux.PsAux"
	// Programs: PID, PPID, Exe_Path, Cmdline_Basename, Comm, Cmdline_Spoofed, Comm_Spoofed, Exe_Deleted.
	Programs Plugin = "linux.malware.process_spoofing.ProcessSpoofing"
	// Injected: PID, Process, Start, End, Path, Protection, Hexdump, Disasm, "File output".
	Injected Plugin = "linux.malware.malfind.Malfind"
	// Sockets: NetNS, "Process Name", PID, TID, FD, "Sock Offset", Family, Type, Proto, "Source Addr",
	// "Source Port", "Destination Addr", "Destination Port", State, Filter.
	Sockets Plugin = "linux.sockstat.Sockstat"
	// Shells: PID, Process, CommandTime, Command.
	Shells Plugin = "linux.bash.Bash"
	// Modules: Offset, "Module Name", "Code Size", Taints, "Load Arguments", "File Output".
	Modules Plugin = "linux.lsmod.Lsmod"
	// HiddenModules are in sysfs but not in the kernel's list. The columns are those of Modules.
	HiddenModules Plugin = "linux.malware.check_modules.Check_modules"
	// BannerScan needs no symbols: Offset (a physical address, not a place in the file), Banner.
	BannerScan Plugin = "banners.Banners"
)

// Options are what the analyst supplies.
type Options struct {
	// Symbols is a folder of symbol tables.
	Symbols string
}

const maxOutput = 256 << 20

var (
	// ErrNoSymbols says that Volatility cannot make sense of the image's kernel.
	ErrNoSymbols = errors.New("no symbol table matches the kernel in this image")
	// ErrNoProcesses is a failure, since a running machine always has some.
	ErrNoProcesses = errors.New("no processes were found, so the image was not understood: it may be damaged, or the symbol table may be for another kernel whose banner it also holds")

	errTooMuch = fmt.Errorf("%w: vol printed over %d MiB", evidence.ErrLimit, maxOutput>>20)

	volatility = evidence.Program{Name: "vol", Install: "install Volatility 3 (pipx install volatility3)", Limit: 30 * time.Minute}
)

// running lets one plugin run at a time, since two would lock each other out of the cache's database.
var running = make(chan struct{}, 1)

// Run returns a plugin's rows, each followed by its children.
func Run(ctx context.Context, file *evidence.File, plugin Plugin, options Options) ([]Row, error) {
	args, err := arguments(file, plugin, options)
	if err != nil {
		return nil, err
	}
	select {
	case running <- struct{}{}:
		defer func() { <-running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var output bounded
	err = file.Set().Run(ctx, volatility, &output, args...)
	if output.full {
		return nil, errTooMuch
	}
	if failed, ok := errors.AsType[*evidence.ProgramError](err); ok && strings.Contains(failed.Stderr, "symbol_table_name") {
		return nil, explainSymbols(ctx, file)
	} else if err != nil {
		return nil, err
	}
	rows, err := decodeRows(&output.kept)
	if err != nil {
		return nil, fmt.Errorf("the output of vol %s cannot be read: %w", plugin, err)
	}
	if len(rows) == 0 && (plugin == Processes || plugin == ProcessTree || plugin == CommandLines) {
		return nil, ErrNoProcesses
	}
	return rows, nil
}

func arguments(file *evidence.File, plugin Plugin, options Options) ([]string, error) {
	image, err := file.ProgramPath()
	if err != nil {
		return nil, err
	}
	cache, err := file.Set().CacheFolder()
	if err != nil {
		return nil, err
	}
	// The working folder is scratch space.
	args := []string{"--offline", "--quiet", "--renderer", "json", "--cache-path", cache, "--output-dir", ".", "--file", image}
	if options.Symbols != "" {
		symbols, err := filepath.Abs(options.Symbols)
		if err == nil {
			_, err = os.ReadDir(symbols)
		}
		if err != nil {
			return nil, fmt.Errorf("the folder of symbol tables: %w", err)
		}
		args = append(args, "--symbol-dirs", symbols)
	}
	return append(args, string(plugin)), nil
}

func explainSymbols(ctx context.Context, file *evidence.File) error {
	banners, err := Banners(ctx, file)
	if len(banners) == 0 {
		return errors.Join(fmt.Errorf("%w: no Linux banner was found in it, so it may be compressed, damaged or of another system", ErrNoSymbols), err)
	}
	return fmt.Errorf("%w: make one for %q with 'dwarf2json linux --elf VMLINUX > kernel.json', from that kernel's debug package, and name its folder as the symbols", ErrNoSymbols, banners[0].Text)
}

type bounded struct {
	kept bytes.Buffer
	full bool
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.full = b.kept.Len()+len(p) > maxOutput; b.full {
		return 0, errTooMuch
	}
	return b.kept.Write(p)
}

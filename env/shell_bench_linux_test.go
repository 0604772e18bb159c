package env_test

import (
	"bytes"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/proving/archive"
	w "github.com/postmortem/postmortem/worldgen"
)

// BenchmarkGrep searches whole worlds through the Shell action, beside GNU grep on the
// same files. It reports CPU time, which for ours includes the garbage collector's.
func BenchmarkGrep(b *testing.B) {
	for _, name := range []string{"intrusion_hard", "breach_hard"} {
		b.Run(name, func(b *testing.B) { benchmarkGrep(b, name) })
	}
}

// BenchmarkMakeWorld reports the CPU time of a world, the garbage collector's included.
func BenchmarkMakeWorld(b *testing.B) {
	for _, task := range w.Tasks() {
		b.Run(task.Name, func(b *testing.B) {
			defer reportCPU(b, syscall.RUSAGE_SELF)()
			for seed := int64(0); b.Loop(); seed++ {
				_, err := w.Generate(w.ID{Task: task, Split: w.Train, Seed: seed})
				require.NoError(b, err)
			}
		})
	}
}

func benchmarkGrep(b *testing.B, name string) {
	task, err := w.FindTask(name)
	require.NoError(b, err)
	var worlds []*w.World
	var folders []string
	for seed := range int64(8) {
		world, err := w.Generate(w.ID{Task: task, Split: w.Train, Seed: seed})
		require.NoError(b, err)
		var tar bytes.Buffer
		require.NoError(b, archive.Write(&tar, world.Host))
		unpack := exec.Command("tar", "-x")
		unpack.Dir, unpack.Stdin = b.TempDir(), &tar
		require.NoError(b, unpack.Run())
		worlds, folders = append(worlds, world), append(folders, unpack.Dir)
	}
	for _, search := range [][2]string{
		{"-r", "198.51.100.177"},
		{"-rn", "Accepted"},
		{"-ri", "curl"},
		{"-rE", "wget|curl|base64"},
		{"-rE", "Accepted (password|publickey) for [a-z]+"},
		{"-rE", `([0-9]{1,3}\.){3}[0-9]{1,3}`},
	} {
		b.Run(search[0]+" "+search[1]+"/shell", func(b *testing.B) {
			defer reportCPU(b, syscall.RUSAGE_SELF)()
			for i := 0; b.Loop(); i++ {
				if result := runShell(worlds[i%len(worlds)], "grep "+search[0]+" '"+search[1]+"' /"); result.Error != "" {
					b.Fatal(result.Error)
				}
			}
		})
		b.Run(search[0]+" "+search[1]+"/GNU", func(b *testing.B) {
			defer reportCPU(b, syscall.RUSAGE_CHILDREN)()
			for i := 0; b.Loop(); i++ {
				grep := exec.Command("grep", search[0], search[1], folders[i%len(folders)])
				grep.Env = []string{"LC_ALL=C"}
				if _, err := grep.Output(); err != nil && grep.ProcessState.ExitCode() != 1 {
					b.Fatal(err)
				}
			}
		})
	}
}

func reportCPU(b *testing.B, whose int) (stop func()) {
	used := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(whose, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC() // of what setting up left
	before := used()
	return func() { b.ReportMetric((used()-before).Seconds()*1e3/float64(b.N), "cpu-ms/op") }
}

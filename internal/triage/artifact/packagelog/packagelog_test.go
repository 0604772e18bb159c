package packagelog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

const (
	dpkgLog = "2024-01-05 10:00:00 upgrade libc6:amd64 2.36-8 2.36-9\n2024-01-05 10:00:01 status installed libc6:amd64 2.36-9\ntorn\n2024-01-05 10:00:02 purge nano:amd64 7.2-1 <none>\n"
	aptLog  = "\nStart-Date: 2024-01-05  10:00:00\nCommandline: apt install jq\nRequested-By: ana (1000)\nInstall: jq:amd64 (1.6-2)\nEnd-Date: 2024-01-05  10:00:09\n\nStart-Date: 2024-01-06  10:00:00\nRemove: jq:amd64 (1.6-2)"
	dnfLog  = `2024-01-05T10:00:00+0100 INFO --- logging initialized ---
2024-01-05T10:00:00+0100 DDEBUG Command: dnf -y upgrade 
2024-01-05T10:00:01+0100 INFO Transaction Summary
Upgrade  1 Package
2024-01-05T09:00:02Z SUBDEBUG Upgrade: vim-minimal-2:8.2.2637-20.el9.x86_64
2024-01-05T09:00:03Z SUBDEBUG Upgraded: vim-minimal-2:8.2.2637-16.el9.x86_64
2024-01-06T09:00:00Z INFO --- logging initialized ---
`
	yumLog = "Nov 20 10:00:00 Installed: 2:nmap-ncat-6.40-19.el7.x86_64\nOct 01 10:00:00 Updated: bash-4.2.46-35.el7_9.x86_64\nFeb 29 10:00:00 Erased: python-six\n"
)

func summary(records []*artifact.Record) (list []string) {
	for _, r := range records {
		switch r.Action {
		case artifact.PackageRun:
			list = append(list, fmt.Sprint(r.Time.Format(time.DateTime), " ", r.User, ":", r.Command, " until ", r.Field("end")))
		case artifact.PackageChanged:
			list = append(list, fmt.Sprint(r.Time.Format(time.DateTime), " ", r.Method, " ", r.Name, " ", r.Field("version")))
		}
	}
	return list
}

func TestLocalTimesUseTheHostsZone(t *testing.T) {
	clock := artifact.Clock{Zone: time.FixedZone("CET", 3600), Year: 2024}
	for _, c := range []struct {
		parser           *artifact.Parser
		content          string
		records, skipped int
		want             []string
	}{
		{DpkgParser, dpkgLog, 3, 1, []string{"2024-01-05 09:00:00 upgrade libc6 2.36-9", "2024-01-05 09:00:02 remove nano 7.2-1"}},
		{AptParser, aptLog, 2, 0, []string{"2024-01-05 09:00:00 ana:apt install jq until 1704445209", "2024-01-06 09:00:00 : until <nil>"}},
		{DnfParser, dnfLog, 6, 0, []string{"2024-01-05 09:00:00 :dnf -y upgrade until 1704445203", "2024-01-05 09:00:02 upgrade vim-minimal 2:8.2.2637-20.el9"}},
		{DnfParser, yumLog, 3, 0, []string{"2022-11-20 09:00:00 install nmap-ncat 6.40-19.el7", "2023-10-01 09:00:00 upgrade bash 4.2.46-35.el7_9", "2024-02-29 09:00:00 remove python-six "}},
	} {
		records, outcome := artifacttest.Parse(t, c.parser, artifacttest.File(t, "exhibit", []byte(c.content)), clock)
		assert.Equal(t, c.want, summary(records))
		assert.Equal(t, []int{c.records, c.skipped}, []int{outcome.Records, outcome.Skipped})
		for _, parser := range []*artifact.Parser{DpkgParser, AptParser, DnfParser} {
			assert.Equal(t, parser == c.parser, parser.Matches([]byte(c.content)))
		}
	}
}

func TestYumTakesItsYearFromTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "yum.log")
	require.NoError(t, os.WriteFile(path, []byte(yumLog), 0o600))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Date(2021, 1, 10, 0, 0, 0, 0, time.UTC)))
	records, outcome := artifacttest.Parse(t, DnfParser, artifacttest.Open(t, path), artifact.Clock{Zone: time.UTC})
	assert.Equal(t, 2018, records[0].Time.Year())
	assert.Contains(t, outcome.Assumption, "from 2020, by the file's modification time")
}

func TestSamples(t *testing.T) {
	read := func(parser *artifact.Parser, name string, count int) []*artifact.Record {
		file := artifacttest.Open(t, artifacttest.Sample(t, "packages/"+name))
		records, outcome := artifacttest.Parse(t, parser, file, artifacttest.Clock)
		events := slices.DeleteFunc(slices.Clone(records), func(r *artifact.Record) bool { return r.Action == "" })
		require.Equal(t, artifact.Outcome{Records: count, Events: len(events), Bytes: file.Size, ByLines: true}, outcome)
		return records
	}
	first := read(DpkgParser, "dpkg.log", 4)[0]
	assert.Equal(t, "2009-02-25 11:45:23 conffile /etc/X11/Xsession keep", first.Time.Format(time.DateTime)+" "+first.Message)
	read(DpkgParser, "dpkg-debian11.log", 48) // and one blank line
	run := read(AptParser, "apt-history.log", 10)[2]
	assert.Equal(t, time.Date(2019, 7, 11, 12, 21, 28, 0, time.UTC).Unix(), run.Field("end"))
	assert.Contains(t, run.Field("install"), "libmpc3")
}

func FuzzDpkg(f *testing.F) { artifacttest.Fuzz(f, DpkgParser, []byte(dpkgLog)) }
func FuzzApt(f *testing.F)  { artifacttest.Fuzz(f, AptParser, []byte(aptLog)) }
func FuzzDnf(f *testing.F)  { artifacttest.Fuzz(f, DnfParser, []byte(dnfLog), []byte(yumLog)) }

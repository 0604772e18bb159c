package tests

import (
	"bufio"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/postmortem/postmortem/internal/proving/pgtest"
)

func TestTheDeploymentFilesSettingsStartAServer(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct{ Environment map[string]string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, "../deploy/compose.yaml")), &compose))
	type probe struct {
		Get struct{ Path string } `yaml:"httpGet"`
	}
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Env   []struct{ Name, Value string }
						Live  probe `yaml:"livenessProbe"`
						Ready probe `yaml:"readinessProbe"`
					}
				}
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, "../deploy/kubernetes/postmortem.yaml")), &deployment))
	container, pod := deployment.Spec.Template.Spec.Containers[0], map[string]string{}
	for _, variable := range container.Env {
		pod[variable.Name] = variable.Value
	}

	postgres, help := pgtest.Start(t), postmortem(t, "serve", "--help").stdout
	for _, settings := range []map[string]string{compose.Services["postmortem"].Environment, pod} {
		var environment []string
		for name, value := range settings {
			if flag, ours := strings.CutPrefix(name, "POSTMORTEM_"); ours {
				assert.Contains(t, help, "--"+strings.ReplaceAll(strings.ToLower(flag), "_", "-")+" ")
			}
			environment = append(environment, name+"="+value)
		}
		cmd := command(t, environment, "serve", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0", "--metrics=127.0.0.1:0", "--store", postgres.NewDatabase())
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		line, err := bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)
		addresses := regexp.MustCompile(`http=(\S+) metrics=(\S+)`).FindStringSubmatch(line)
		public, private := &cluster{tb: t, process: process{http: addresses[1:]}}, &cluster{tb: t, process: process{http: addresses[2:]}}
		assert.Equal(t, []int{http.StatusOK, http.StatusOK, http.StatusUnauthorized, http.StatusOK}, []int{
			public.status("", "GET "+container.Live.Get.Path, ""), public.status("", "GET "+container.Ready.Get.Path, ""),
			public.status("", "POST /reset", ""), private.status("", "GET /metrics", ""),
		})
	}
}

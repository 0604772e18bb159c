package gateway

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// OpenEnv wants a split to have a size. A reset takes any index all the same.
var splitSizes = map[string]int64{"train": 10_000, "validation": 1000, "test": 1000}

const previewSize = 100

type split struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// listedWorld is a valid set of reset arguments.
type listedWorld struct {
	Task  string `json:"task"`
	Split string `json:"split"`
	Index int64  `json:"index"`
}

type taskQuery struct {
	Split string `json:"split"`
	Index *int64 `json:"index"`
	Start *int64 `json:"start"`
	Stop  *int64 `json:"stop"`

	size int64
}

func (q *taskQuery) worlds(start, stop int64) []listedWorld {
	var worlds []listedWorld
	for index := start; index < stop; index++ {
		task, split := dialect.ResolveSplit(q.Split, &index)
		worlds = append(worlds, listedWorld{task, split, index})
	}
	return worlds
}

// bound reads one end of a range as Python reads a slice's.
func (q *taskQuery) bound(given *int64, otherwise int64) int64 {
	switch {
	case given == nil:
		return otherwise
	case *given < 0:
		return max(q.size+*given, 0)
	}
	return min(*given, q.size)
}

//nolint:unparam // one of them can fail
var taskQueries = map[string]func(*taskQuery) (any, error){
	"num_tasks": func(q *taskQuery) (any, error) { return map[string]any{"num_tasks": q.size}, nil },
	"tasks": func(q *taskQuery) (any, error) {
		return map[string]any{"tasks": q.worlds(0, previewSize), "env_name": environmentName}, nil
	},
	"task_range": func(q *taskQuery) (any, error) {
		return map[string]any{"tasks": q.worlds(q.bound(q.Start, 0), q.bound(q.Stop, q.size))}, nil
	},
	"task": func(q *taskQuery) (any, error) {
		if q.Index == nil || *q.Index < 0 || *q.Index >= q.size {
			return nil, status.Errorf(codes.InvalidArgument, "index must be from 0 to %d", q.size-1)
		}
		return map[string]any{"task": q.worlds(*q.Index, *q.Index+1)[0]}, nil
	},
}

// registerTaskAPI adds OpenEnv's routes for listing splits and the worlds in them.
func registerTaskAPI(mux *runtime.ServeMux, environment pb.EnvironmentServiceClient) error {
	handle := func(method, name string, answer func(*http.Request, []split) (any, error)) error {
		return mux.HandlePath(method, "/{env}/"+name, func(w http.ResponseWriter, r *http.Request, path map[string]string) {
			var reply any
			catalogue, err := environment.ListTasks(asSender(r.Context(), r), &pb.ListTasksRequest{})
			if !strings.EqualFold(path["env"], environmentName) {
				err = status.Error(codes.NotFound, "unknown environment; this is "+environmentName)
			} else if err == nil {
				reply, err = answer(r, listSplits(catalogue.Tasks))
			}
			if err != nil {
				writeStatus(w, r, err)
				return
			}
			writeValue(w, reply)
		})
	}
	err := handle(http.MethodGet, "splits", func(_ *http.Request, splits []split) (any, error) { return splits, nil })
	for name, answer := range taskQueries {
		err = errors.Join(err, handle(http.MethodPost, name, func(r *http.Request, splits []split) (any, error) {
			query, err := readTaskQuery(r, splits)
			if err != nil {
				return nil, status.Error(codes.InvalidArgument, err.Error())
			}
			return answer(query)
		}))
	}
	return err
}

func listSplits(tasks []*pb.Task) []split {
	splits := []split{{"train", "train"}, {"validation", "validation"}, {"test", "test"}}
	for _, task := range tasks {
		for _, name := range task.Splits {
			if own := (split{task.Name + "/" + name, name}); !slices.Contains(splits, own) {
				splits = append(splits, own)
			}
		}
	}
	return splits
}

func readTaskQuery(r *http.Request, splits []split) (*taskQuery, error) {
	query := new(taskQuery)
	body, err := io.ReadAll(r.Body)
	if err := cmp.Or(err, dialect.DecodeEnvelope(body, query)); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(splits, func(s split) bool { return s.Name == query.Split })
	if at < 0 {
		return nil, errors.New("split must be one that GET /" + environmentName + "/splits lists")
	}
	query.size = splitSizes[splits[at].Type]
	return query, nil
}

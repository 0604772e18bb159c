package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

// A suite's defaults and limits.
const (
	defaultWorlds, maxWorlds     = 100, 100_000
	defaultAttempts, maxAttempts = 3, 10_000
	defaultPageSize, maxPageSize = 100, 1000
)

// defaultSuiteTasks are pinned, since a script may create the same suite again after an upgrade.
var defaultSuiteTasks = []string{"intrusion_easy@1", "intrusion_medium@1", "intrusion_hard@1"}

func suiteFromProto(given *pb.Suite, offered worldgen.Catalogue) (store.Suite, error) {
	suite := store.Suite{
		Name: given.GetName(), Worlds: int(cmp.Or(given.GetWorlds(), defaultWorlds)), Shell: given.GetShell(),
		Split: cmp.Or(worldgen.Split(given.GetSplit()), worldgen.Test), MaxAttempts: int(cmp.Or(given.GetMaxAttempts(), defaultAttempts)),
	}
	var err error
	if suite.Settings, err = settingsFromProto(given.GetSettings()); err != nil {
		return suite, err
	}
	refs := given.GetTasks()
	if len(refs) == 0 {
		refs = defaultSuiteTasks
	}
	for _, ref := range refs {
		task, err := offered.Find(ref)
		if err == nil {
			err = worldgen.ID{Task: task, Split: suite.Split, Settings: suite.Settings}.Validate()
		}
		if err == nil {
			_, err = runOptions(&suite, task)
		}
		if err != nil {
			return suite, err
		}
		if !task.Generated() && suite.Worlds > 1 {
			return suite, fmt.Errorf("%s is a single world, so a suite with it has 1 world of each task", task.Name)
		}
		if !slices.Contains(suite.Tasks, task.String()) {
			suite.Tasks = append(suite.Tasks, task.String())
		}
	}
	if suite.Worlds < 1 || suite.Worlds > maxWorlds || suite.MaxAttempts < 1 || suite.MaxAttempts > maxAttempts {
		return suite, fmt.Errorf("a suite has 1 to %d worlds of each task, and 1 to %d attempts", maxWorlds, maxAttempts)
	}
	return suite, store.CheckName("suite", suite.Name)
}

func suiteToProto(s *store.Suite) *pb.Suite {
	return &pb.Suite{
		Name: s.Name, Tasks: s.Tasks, Worlds: int32(s.Worlds), Split: string(s.Split), MaxAttempts: int32(s.MaxAttempts), Shell: s.Shell,
		Attempts: int32(s.Attempts), Closed: s.Closed, Created: s.Created.Format(time.RFC3339), WorldKeyId: keyID(s.WorldKey),
		Settings: settingsToProto(s.Settings),
	}
}

func (s *runService) CreateSuite(ctx context.Context, request *pb.CreateSuiteRequest) (*pb.CreateSuiteResponse, error) {
	wanted, err := suiteFromProto(request.Suite, s.episodes.worlds.tasks)
	if err != nil {
		return nil, invalid(err)
	}
	made, err := s.stored.CreateSuite(ctx, callerOf(ctx).Name, wanted)
	if err != nil {
		return nil, err
	}
	if !sameSettings(&made, &wanted) {
		return nil, status.Errorf(codes.AlreadyExists, "the suite %s exists with other settings: %s", made.Name, describeSettings(&made))
	}
	return &pb.CreateSuiteResponse{Suite: suiteToProto(&made)}, nil
}

func describeSettings(s *store.Suite) string {
	described := fmt.Sprintf("%d %s worlds each of %v, and %d attempts; shell: %t", s.Worlds, s.Split, s.Tasks, s.MaxAttempts, s.Shell)
	if s.Settings != "" {
		described += "; " + string(s.Settings)
	}
	return described
}

func sameSettings(a, b *store.Suite) bool {
	sameWorlds := slices.Equal(a.Tasks, b.Tasks) && a.Worlds == b.Worlds && a.Split == b.Split && a.Settings == b.Settings
	return sameWorlds && a.MaxAttempts == b.MaxAttempts && a.Shell == b.Shell
}

func (s *runService) GetSuite(ctx context.Context, request *pb.GetSuiteRequest) (*pb.GetSuiteResponse, error) {
	suite, err := s.stored.GetSuite(ctx, callerOf(ctx).Name, request.Name)
	return &pb.GetSuiteResponse{Suite: suiteToProto(&suite)}, orNoSuch("suite", err)
}

func (s *runService) ListSuites(ctx context.Context, request *pb.ListSuitesRequest) (*pb.ListSuitesResponse, error) {
	suites, next, err := page(request.PageSize, func(limit int) ([]store.Suite, error) {
		return s.stored.ListSuites(ctx, callerOf(ctx).Name, request.PageToken, limit)
	}, func(suite *store.Suite) string { return suite.Name })
	reply := &pb.ListSuitesResponse{NextPageToken: next}
	for i := range suites {
		reply.Suites = append(reply.Suites, suiteToProto(&suites[i]))
	}
	return reply, err
}

func (s *runService) CloseSuite(ctx context.Context, request *pb.CloseSuiteRequest) (*pb.CloseSuiteResponse, error) {
	return &pb.CloseSuiteResponse{}, orNoSuch("suite", s.stored.CloseSuite(ctx, callerOf(ctx).Name, request.Name))
}

// page fetches one entry more than it gives, to learn whether another page follows.
func page[T any](size int32, fetch func(limit int) ([]T, error), tokenOf func(*T) string) (entries []T, next string, err error) {
	if size < 0 {
		return nil, "", invalid(errors.New("page_size is negative"))
	}
	limit := int(min(cmp.Or(size, defaultPageSize), maxPageSize))
	if entries, err = fetch(limit + 1); len(entries) > limit {
		entries, next = entries[:limit], tokenOf(&entries[limit-1])
	}
	return entries, next, err
}

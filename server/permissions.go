package server

import (
	"google.golang.org/grpc/health/grpc_health_v1"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	oldreflection "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
)

// permission is the least role that may make a call, and its cost against the tenant's rate.
type permission struct {
	role store.Role
	cost int
}

// anyone needs no token.
var anyone = permission{}

// permissions has every method. One without an entry is refused.
var permissions = map[string]permission{
	grpc_health_v1.Health_Check_FullMethodName:                         anyone,
	grpc_health_v1.Health_List_FullMethodName:                          anyone,
	grpc_health_v1.Health_Watch_FullMethodName:                         anyone,
	reflection.ServerReflection_ServerReflectionInfo_FullMethodName:    anyone,
	oldreflection.ServerReflection_ServerReflectionInfo_FullMethodName: anyone,
	pb.DialectService_Ping_FullMethodName:                              anyone,
	pb.CaseService_GetHealth_FullMethodName:                            anyone,

	pb.AccessService_GetCaller_FullMethodName: {store.Agent, 0},
	pb.DialectService_Step_FullMethodName:     {store.Agent, stepCost},
	pb.EnvironmentService_Step_FullMethodName: {store.Agent, stepCost},
	// These two check and charge each operation.
	pb.EnvironmentService_Batch_FullMethodName: {store.Agent, 0},
	pb.EnvironmentService_Play_FullMethodName:  {store.Agent, 0},

	pb.DialectService_Reset_FullMethodName:         {store.Runner, worldCost},
	pb.EnvironmentService_Reset_FullMethodName:     {store.Runner, worldCost},
	pb.EnvironmentService_Close_FullMethodName:     {store.Runner, 0}, // it charges for itself
	pb.EnvironmentService_ListTasks_FullMethodName: {store.Runner, stepCost},
	pb.EnvironmentService_ListTools_FullMethodName: {store.Runner, stepCost},
	pb.GraderService_Grade_FullMethodName:          {store.Runner, worldCost},
	pb.ReplayService_ListSteps_FullMethodName:      {store.Runner, worldCost},
	pb.RunService_CreateSuite_FullMethodName:       {store.Runner, worldCost},
	pb.RunService_GetSuite_FullMethodName:          {store.Runner, stepCost},
	pb.RunService_ListSuites_FullMethodName:        {store.Runner, worldCost},
	pb.RunService_CreateRun_FullMethodName:         {store.Runner, worldCost},
	pb.RunService_TakeEpisode_FullMethodName:       {store.Runner, worldCost},
	pb.RunService_EndRun_FullMethodName:            {store.Runner, worldCost},
	pb.RunService_GetRun_FullMethodName:            {store.Runner, worldCost},
	pb.RunService_ListRuns_FullMethodName:          {store.Runner, 10 * worldCost},
	pb.RunService_RegradeRun_FullMethodName:        {store.Runner, regradePage * worldCost},
	// These four need a grader until the suite is closed.
	pb.RunService_TallyRun_FullMethodName:        {store.Runner, regradePage * worldCost},
	pb.RunService_CompareRuns_FullMethodName:     {store.Runner, 20 * worldCost},
	pb.RunService_ListRunEpisodes_FullMethodName: {store.Runner, 10 * worldCost},
	pb.RunService_GetRunEpisode_FullMethodName:   {store.Runner, 2 * worldCost},

	pb.CaseService_CreateCase_FullMethodName:           {store.Runner, 10 * worldCost},
	pb.CaseService_RerunCase_FullMethodName:            {store.Runner, 10 * worldCost},
	pb.CaseReviewService_DeleteCase_FullMethodName:     {store.Runner, 10 * worldCost},
	pb.CaseReviewService_ReanalyzeCase_FullMethodName:  {store.Runner, 10 * worldCost},
	pb.CaseReviewService_DismissFinding_FullMethodName: {store.Runner, 10 * worldCost},
	pb.CaseReviewService_RestoreFinding_FullMethodName: {store.Runner, worldCost},
	pb.CaseService_ListCases_FullMethodName:            {store.Runner, worldCost},
	pb.CaseService_ListEvidence_FullMethodName:         {store.Runner, worldCost},
	pb.CaseService_ListCaseTimeline_FullMethodName:     {store.Runner, 10 * worldCost},
	pb.CaseService_GetCase_FullMethodName:              {store.Runner, stepCost},
	pb.CaseService_CancelCase_FullMethodName:           {store.Runner, stepCost},
	pb.CaseReviewService_StopCase_FullMethodName:       {store.Runner, stepCost},
	pb.CaseService_ListCaseEvents_FullMethodName:       {store.Runner, 10 * stepCost},
	pb.CaseService_GetCaseFile_FullMethodName:          {store.Runner, 10 * stepCost},

	pb.RunService_CloseSuite_FullMethodName:      {store.Grader, worldCost},
	pb.DialectService_State_FullMethodName:       {store.Grader, 2 * worldCost},
	pb.ReplayService_MarkCase_FullMethodName:     {store.Grader, 2 * worldCost},
	pb.GraderService_GetAnswerKey_FullMethodName: {store.Grader, 2 * worldCost},
	pb.GraderService_ListFiles_FullMethodName:    {store.Grader, 2 * worldCost},
	pb.GraderService_GetArchive_FullMethodName:   {store.Grader, 5 * worldCost},
	pb.GraderService_GetSolution_FullMethodName:  {store.Grader, 2 * worldCost},
}

package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

func Example() {
	ctx := context.Background()
	// For a running server, use client.Dial("127.0.0.1:7861") instead.
	embedded := server.New(server.Config{})
	c := client.New(embedded.Conn())

	episode, err := c.Reset(ctx, &pb.ResetRequest{Task: "timestomp_proxy", Seed: new(int64(7))})
	if err != nil {
		log.Fatal(err)
	}
	for _, action := range []*pb.ForensicAction{
		client.Inspect("/usr/bin/login"),
		client.SubmitCase(pb.Verdict_VERDICT_COMPROMISED,
			&pb.ForensicPivot{Artifact: "/usr/bin/login", Ioc: "/usr/bin/login", Type: pb.IOCType_IOC_TYPE_PATH_TO_FILE}),
	} {
		if _, err := episode.Step(ctx, action); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(episode.Last.Report.Score, episode.Last.Report.Verdict)
	embedded.Shutdown(ctx)
	// Output: 0.3 The case proves 1 of 3 nodes.
}

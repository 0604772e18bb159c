package bench

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// abuseKind is one batch, sent some number of times at once.
type abuseKind struct {
	name  string
	calls int
	// tagText fills the Tags of the episode whose last step the batch retries. If it is empty, there is a body.
	tagText              string
	body                 func() []byte
	asJSON, withoutToken bool
}

var abuseKinds = []abuseKind{
	{name: "large Tags retried and never read, gRPC", calls: 20, tagText: "x"},
	{name: "large Tags retried and never read, JSON", calls: 20, tagText: "x", asJSON: true},
	{name: "Tags that JSON escapes sixfold", calls: 1, tagText: "\x01", asJSON: true},
	{name: "8 MB of empty operations, JSON", calls: 1, body: emptyOperationsAsJSON, asJSON: true},
	{name: "8 MB of empty operations, gRPC", calls: 1, body: emptyOperations},
	{name: "1 MB of empty pivots, gRPC", calls: 100, body: emptyPivots},
	{name: "8 MB without a token, gRPC", calls: 16_384, body: largeQueries, withoutToken: true},
	{name: "8 MB with a token, gRPC", calls: 1000, body: largeQueries},
	{name: "8 MB without a token, JSON", calls: 200, body: emptyOperationsAsJSON, asJSON: true, withoutToken: true},
}

const abuseBytes = 8_000_000

func emptyOperationsAsJSON() []byte {
	return []byte(`{"operations":[` + strings.Repeat("{},", abuseBytes/3) + "{}]}")
}

// repeated encodes a batch of one operation, over and over. Encoded batches join end to end.
func repeated(one *pb.Operation) []byte {
	encoded, _ := proto.Marshal(&pb.BatchRequest{Operations: []*pb.Operation{one}}) // its texts are valid
	return bytes.Repeat(encoded, abuseBytes/len(encoded))
}

func emptyOperations() []byte { return repeated(&pb.Operation{}) }

// emptyPivots is within the limits on size and on operations, and would take 50 MB decoded.
func emptyPivots() []byte {
	submit := client.SubmitCase(pb.Verdict_VERDICT_CLEAN, slices.Repeat([]*pb.ForensicPivot{{}}, 118)...)
	one := operation(&pb.StepRequest{EpisodeId: "none", Action: submit})
	encoded, _ := proto.Marshal(&pb.BatchRequest{Operations: slices.Repeat([]*pb.Operation{one}, rpc.MaxBatchOperations)}) // it has no text
	return encoded
}

func largeQueries() []byte {
	return repeated(operation(&pb.StepRequest{EpisodeId: "none", Action: client.Search(strings.Repeat("x", abuseBytes/10))}))
}

// retriesOfLargeTags fills an episode with Tags, and gives a batch that retries the last.
func retriesOfLargeTags(ctx context.Context, runner *client.Client, text string) (*pb.BatchRequest, error) {
	const tags, fieldBytes, retries = 49, 4000, 170
	episode, err := runner.Reset(ctx, &pb.ResetRequest{})
	var last *pb.ForensicAction
	for i := 0; err == nil && i < tags; i++ {
		filler := strings.Repeat(text, fieldBytes)
		last = client.Tag(strconv.Itoa(i)+filler, filler)
		_, err = episode.Step(ctx, last)
	}
	if err != nil {
		return nil, err
	}
	retry := operation(&pb.StepRequest{EpisodeId: episode.Start.EpisodeId, Action: last, StepIndex: new(int32(tags - 1))})
	return &pb.BatchRequest{Operations: slices.Repeat([]*pb.Operation{retry}, retries)}, nil
}

// prepare gives what makes one call.
func (k abuseKind) prepare(ctx context.Context, a *abuser, conn *grpc.ClientConn) (call func(), _ error) {
	body, err := k.encode(ctx, a.runner)
	authorization := "Bearer " + a.token
	if k.withoutToken {
		authorization = ""
	}
	if k.asJSON {
		return func() { a.sendJSON(ctx, authorization, body) }, err
	}
	return func() { a.sendGRPC(ctx, conn, authorization, body) }, err
}

func (k abuseKind) encode(ctx context.Context, runner *client.Client) ([]byte, error) {
	if k.tagText == "" {
		return k.body(), nil
	}
	batch, err := retriesOfLargeTags(ctx, runner, k.tagText)
	switch {
	case err != nil:
		return nil, err
	case k.asJSON:
		return protojson.Marshal(batch)
	}
	return proto.Marshal(batch)
}

// jsonRefusal finds a refused call's message, or that of an operation.
var jsonRefusal = regexp.MustCompile(`^"message": ?(".*?[^\\]")`)

func (a *abuser) sendJSON(ctx context.Context, authorization string, body []byte) {
	var reply *http.Response
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+a.target.HTTP[0]+"/v1/batch", bytes.NewReader(body))
	if err == nil {
		request.Header.Set(rpc.AuthorizationHeader, authorization)
		reply, err = a.target.http.Do(request)
	}
	began := a.pause()
	if err != nil {
		a.note(began, 0, err.Error())
		return
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body) // what came is enough
	refusal := ""
	if at := bytes.Index(text, []byte(`"message"`)); at >= 0 {
		refusal, _ = strconv.Unquote(string(jsonRefusal.FindSubmatch(text[at:])[1]))
	}
	a.note(began, len(text), refusal)
}

// dialWithoutReading gives a connection that takes in only the start of a reply until it is asked for.
func dialWithoutReading(address string) (*grpc.ClientConn, error) {
	return grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10),
		grpc.WithDisableRetry(), grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{}), grpc.MaxCallRecvMsgSize(1<<30)))
}

// rawCodec lets thousands of calls share one encoded request.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(encoded any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(encoded.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, into any) error {
	*into.(*[]byte) = data.Materialize()
	return nil
}

func (a *abuser) sendGRPC(ctx context.Context, conn *grpc.ClientConn, authorization string, body []byte) {
	if authorization != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, rpc.AuthorizationHeader, authorization)
	}
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{}, pb.EnvironmentService_Batch_FullMethodName)
	if err == nil {
		_ = stream.SendMsg(body) // RecvMsg tells how it went
		_, _ = stream.Header()
	}
	began := a.pause()
	var (
		encoded []byte
		reply   pb.BatchResponse
	)
	if err == nil {
		err = cmp.Or(stream.RecvMsg(&encoded), proto.Unmarshal(encoded, &reply))
	}
	a.note(began, len(encoded), status.Convert(cmp.Or(err, firstFailure(reply.Outcomes...))).Message())
}

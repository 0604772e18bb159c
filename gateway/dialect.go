package gateway

import (
	"fmt"
	"io"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// dialectCodec spells DialectService's messages in the JSON dialect. Protobuf's own JSON would
// write large numbers as strings, and refuse a bad action before the episode could charge it.
type dialectCodec struct{}

func (dialectCodec) ContentType(any) string { return "application/json" }

func (dialectCodec) Marshal(message any) ([]byte, error) {
	switch m := message.(type) {
	case *pb.DialectServicePingResponse:
		return []byte(`{"status":"ok"}`), nil
	case *pb.DialectServiceResetResponse:
		result := dialect.NewResult(m.GetResponse().GetResult())
		result.EpisodeID = m.GetResponse().GetEpisodeId()
		return dialect.Marshal(result)
	case *pb.DialectServiceStepResponse:
		result := dialect.NewResult(m.GetResult())
		if result.Done {
			result.WithMetadata()
		}
		return dialect.Marshal(result)
	case *pb.DialectServiceStateResponse:
		return dialect.Marshal(dialect.NewState(m.GetAnswerKey(), m.GetFiles()))
	}
	return nil, fmt.Errorf("the dialect cannot write a %T", message)
}

func (dialectCodec) Unmarshal(body []byte, message any) (err error) {
	switch m := message.(type) {
	case *pb.DialectServiceResetRequest:
		m.Request, err = dialect.DecodeReset(body)
	case *pb.DialectServiceStepRequest:
		m.Request, err = dialect.DecodeStep(body)
	default:
		err = fmt.Errorf("the dialect cannot read a %T", message)
	}
	return err
}

func (c dialectCodec) NewDecoder(r io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(message any) error {
		body, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		return c.Unmarshal(body, message)
	})
}

func (c dialectCodec) NewEncoder(w io.Writer) runtime.Encoder {
	return runtime.EncoderFunc(func(message any) error {
		body, err := c.Marshal(message)
		if err == nil {
			_, err = w.Write(body)
		}
		return err
	})
}

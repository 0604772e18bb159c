package gateway

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// typedCodec is protobuf's JSON, with errors in our own words.
// Unknown names are refused: dropping a misspelt field or enum would change a request unseen.
type typedCodec struct{ *runtime.JSONPb }

func newTypedCodec() typedCodec {
	return typedCodec{&runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}}}
}

func (c typedCodec) NewDecoder(body io.Reader) runtime.Decoder {
	values := json.NewDecoder(body)
	return runtime.DecoderFunc(func(into any) error {
		var text json.RawMessage
		switch err := values.Decode(&text); {
		case errors.Is(err, io.EOF):
			return err
		case err != nil:
			return errors.New("the request is not valid JSON: " + err.Error())
		}
		err := c.Unmarshal(text, into)
		if message, isMessage := into.(proto.Message); isMessage && err != nil {
			return explainMessage(text, message.ProtoReflect().Descriptor(), "")
		}
		return err
	})
}

package worldgen

import (
	"sync"

	"github.com/postmortem/postmortem/internal/proving/blocks"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// stockNumber names one of the few hundred texts that every host of a distribution has, which packed
// worlds share. It is 0 for any other text.
type stockNumber uint16

type stockTexts struct {
	texts   []string
	numbers map[string]stockNumber
	longest int
}

var stock = sync.OnceValue(func() *stockTexts {
	s := &stockTexts{texts: append([]string{""}, sim.StockTexts()...), numbers: map[string]stockNumber{}}
	for i, text := range s.texts {
		s.numbers[text] = stockNumber(i)
		s.longest = max(s.longest, len(text))
	}
	return s
})

// content is where a packed file's text or bytes are: in the stock, or else between two positions of the world's store.
type content struct {
	start, end uint32
	stock      stockNumber
}

func addContent(store *blocks.Writer, text string) (end uint32, number stockNumber) {
	if text != "" && len(text) <= stock().longest {
		number = stock().numbers[text]
	}
	if number != 0 {
		text = ""
	}
	return store.Add(text), number
}

func (c content) read(store *blocks.Reader) string {
	if c.stock != 0 {
		return stock().texts[c.stock]
	}
	return store.Text(c.start, c.end)
}

func (c content) lend(store *blocks.Reader, use func(text string)) {
	if c.stock != 0 {
		use(c.read(store))
		return
	}
	store.Lend(c.start, c.end, use)
}

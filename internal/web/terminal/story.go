package terminal

import (
	"io"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/story"
)

// WriteStory prints the messages about an order, in words or else as they are.
func WriteStory(w io.Writer, events []story.Event, raw bool) error {
	t := newTable(w)
	t.row("TIME (UTC)", "FROM", "TO", "MESSAGE")
	for _, e := range events {
		text := story.Describe(e.Message)
		if raw {
			text = e.Message.String()
		}
		t.row(e.At.Format("2006-01-02 15:04:05.000000"), e.From, e.To, strings.TrimSpace(text+" "+e.Wait()))
	}
	return t.Flush()
}

// WriteExchange prints a request and its answers, each in words and as it is.
func WriteExchange(w io.Writer, request *fix.Message, answers []fix.Message) error {
	t := newTable(w)
	t.row(">", story.Describe(request))
	t.row(" ", request.String())
	for i := range answers {
		t.row("<", story.Describe(&answers[i]))
		t.row(" ", answers[i].String())
	}
	return t.Flush()
}

// WriteAdoptions lists the orders that were found for a strategy.
func WriteAdoptions(w io.Writer, found []status.Adoption) error {
	t := newTable(w)
	t.row("CLORDID", "ORDERID", "SYMBOL", "SIDE", "QUANTITY", "PRICE", "FILLED", "LEFT OUT BECAUSE")
	for _, o := range found {
		t.row(o.ClOrdID, o.OrderID, o.Symbol, o.Side, o.Quantity, o.Price, o.Filled, o.Obstacle)
	}
	return t.Flush()
}

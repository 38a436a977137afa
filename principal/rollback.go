package principal

import (
	"context"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/rollback"
)

func (p *parts) newPins() *rollback.Pins {
	past := &rollback.Past{History: p.history, Rebuilder: rollback.NewRebuilder(rollback.Replaying(p.inputs, p.evaluation())), Log: p.config.Log}
	return &rollback.Pins{Past: past, Orders: p.roster.Orders}
}

func (p *parts) judgePins(ctx context.Context) {
	judge := &rollback.Judge{
		Past: p.pins.Past, Differ: render.Isolate(p.config.Workers), Feed: p.feed, Roster: p.roster,
		Noted: func(notes []*orders.Note) { p.recordTidying(ctx, notes) },
	}
	judge.Run(ctx)
}

package orders

import (
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Account says who made an order that is obeyed, until when and why. The order must be a book's.
func (o *Order) Account() string { return o.account }

// Request says the same of one that an agent has yet to obey.
func (o *Order) Request() string { return o.request }

// word makes both once, since a whole fleet's apps may quote them.
func (o *Order) word() {
	done, asked := "suspended", "a suspension"
	switch {
	case o.Kind == v1alpha1.OrderPin:
		done, asked = "rolled back", "a rollback"
	case o.App == "":
		done, asked = "the cluster is suspended", "the cluster's suspension"
	}
	terms := " by " + o.By
	if o.Until != nil {
		terms += " until " + o.Until.UTC().Format(time.RFC3339)
	}
	if o.Reason != "" {
		terms += " (" + o.Reason + ")"
	}
	o.account, o.request = done+terms, asked+" was asked for"+terms+", and the agent has not confirmed it"
}

// Words returns one word for what the hub did, and a sentence that names no cluster and no app.
func (n *Note) Words() (action, message string) {
	order := "the suspension by " + n.Order.By
	if n.Order.Kind == v1alpha1.OrderPin {
		order = "the rollback by " + n.Order.By
	}
	switch n.Cause {
	case Expired:
		return "expire", order + " expired"
	case Spent:
		return "unpin", order + " ended, as new content changed what it went back from"
	case Removed:
		return "unpin", order + " ended, as git removed the app"
	case Deleted:
		return "drop", order + " ended with its cluster"
	case Matched:
		return "extend", order + " came to cover more clusters"
	case Recovered:
		return "recover", order + " was taken back from the agents, as the hub had lost it"
	default:
		return "drop", order + " was dropped, as it had ended since the hub's backup"
	}
}

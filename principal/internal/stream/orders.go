package stream

import (
	"reflect"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// sendOrders brings the agent's orders up to date. It reports false if that cannot be done yet: no snapshot may go ahead of them.
func (s *sender) sendOrders(state *wanted.State) (current bool, err error) {
	if s.server.config.Orders == nil || s.agent.Protocol < event.OrderProtocol {
		return true, nil
	}
	// This comes first, so that no change is missed between the look and the note.
	s.awaitsOrders.Store(true)
	status := s.reported.Load()
	if status.Position() == nil {
		// The agent may have orders that the hub has forgotten, and has yet to say.
		return false, nil
	}
	orders, forgot := s.server.config.Orders(state, s.cluster, status.Orders)
	if orders == nil {
		return false, nil
	}
	s.awaitsOrders.Store(false)
	if orders.Serial == 0 || s.orders != nil && reflect.DeepEqual(orders.Orders, s.orders.Orders) && (!forgot || orders.Serial == s.orders.Serial) {
		return true, nil
	}
	s.orders = orders
	_, err = s.send(orders)
	return err == nil, err
}

// owesSequence reports whether the agent would wait for a snapshot that says nothing new but its sequence.
func (s *sender) owesSequence(state *wanted.State) bool {
	return s.orders != nil && s.sequence < s.orders.Sequence && s.sequence < state.Release.Sequence
}

// wakeAwaiting wakes the sessions that could not be sent their orders.
func (s *Server) wakeAwaiting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		if session.awaitsOrders.Load() {
			session.stale.Raise()
		}
	}
}

package state

import (
	"reflect"

	"github.com/hubward/hubward/internal/event"
)

// PutOrders replaces the stored suspensions and pins. A new serial alone causes no write.
func (s *Store) PutOrders(orders event.Orders) Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.orders.Orders
	if s.orders = orders; len(before)+len(orders.Orders) == 0 || reflect.DeepEqual(before, orders.Orders) {
		return s.issued
	}
	if s.ordersPage == nil {
		s.ordersPage = s.pageWithRoom(0)
	}
	s.ordersPage.dirty = true
	s.issued++
	s.dirtied.Raise()
	return s.issued
}

// ordersOn returns the orders if a page is the one to hold them.
func (s *Store) ordersOn(candidate *page) *event.Orders {
	if candidate != s.ordersPage {
		return nil
	}
	return new(s.orders)
}

// readOrders takes the orders of a page, which may be nil. Two pods of the agent may each have put theirs on a page of their own.
func (s *Store) readOrders(from *page, orders *event.Orders) {
	if orders != nil && (s.ordersPage == nil || orders.Serial > s.orders.Serial) {
		s.ordersPage, s.orders = from, *orders
	}
}

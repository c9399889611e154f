package sim

// AwaitEnd returns once the server has seen the end of a client's connection.
func (s *Server) AwaitEnd(client int) {
	s.mu.Lock()
	ended := s.seats[client].ended
	s.mu.Unlock()
	<-ended
}

// IsConnected reports whether the server takes a client for logged on.
func (s *Server) IsConnected(client int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seats[client].session.client.LoggedOn
}

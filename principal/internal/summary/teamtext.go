package summary

// ScreenFor returns what keeps other projects' names out of a text that a team is shown. The team may be nil.
func (f Fleet) ScreenFor(team *Team) func(string) string {
	if team == nil || !f.State.Evaluated() {
		return (*screen)(nil).text
	}
	return f.fleetScreen(team).text
}

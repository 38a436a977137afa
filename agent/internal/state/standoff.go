package state

// Standoff says that Argo CD manages an object of an app, of which nothing is then written or deleted.
type Standoff struct {
	Object Ref `json:"object"`
	// Application is empty where nothing shows its name.
	Application string `json:"application,omitempty"`
	Sign        Sign   `json:"sign"`
	// Token is the latest sync request that came before, and so does not speak for it.
	Token int64 `json:"token,omitempty"`
}

// Sign is how an agent knows that Argo CD has not let go.
type Sign string

// Only the end of the first can be seen. The others last until a sync.
const (
	// SignExists: the Application is on the agent's own cluster.
	SignExists Sign = "exists"
	// SignWritten: Argo CD has written an object that Hubward had.
	SignWritten Sign = "written"
	// SignDeleted: an object that Argo CD may still track by a label keeps being deleted.
	SignDeleted Sign = "deleted"
)

// IsHubwards reports whether any mark of Argo CD's on the object means that it has been taken back. That is not so of
// what the app is giving up, nor of a namespace of which it has only some labels.
func (e *Entry) IsHubwards() bool {
	return e.Manifest != nil && !e.Retake && !e.Dropped && !e.MetadataOnly
}

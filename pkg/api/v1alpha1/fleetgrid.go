package v1alpha1

// FleetGrid is a FleetStatus with the state of every app, in about one byte each. Its clusters list no apps,
// and no objects in plans or as retained.
type FleetGrid struct {
	FleetStatus `json:",inline"`
	// Columns are sorted by name.
	Columns []GridColumn `json:"columns"`
	// Rows has a string for each of Clusters. In it a letter is the state of the next column's app, and a
	// number is that many columns whose app the cluster does not have.
	Rows []string `json:"rows"`
	// Legend gives the state for each letter.
	Legend map[string]AppState `json:"legend"`
	// Waves has an entry for each of Rollouts.
	Waves []GridWaves `json:"waves"`
	// Projects are those of which the person sees something, whatever the filter, sorted.
	Projects []string `json:"projects,omitempty"`
	// ByProject says that they see some or all of it by grants on projects.
	ByProject bool `json:"byProject,omitempty"`
}

// GridColumn is the apps of one name.
type GridColumn struct {
	Name string `json:"name"`
	// PerCluster says that these apps are named after their clusters, and that the * in Name stands for the cluster.
	PerCluster bool `json:"perCluster,omitempty"`
	// AppSet and Project are those of the column's first app.
	AppSet  string `json:"appSet,omitempty"`
	Project string `json:"project,omitempty"`
	// Others has the rows whose app is of another AppSet or project.
	Others []GridOwner `json:"others,omitempty"`
	// Warned has the rows whose agent warns of something in the app.
	Warned []int `json:"warned,omitempty"`
}

// GridOwner is the AppSet and project of some of a column's apps.
type GridOwner struct {
	AppSet  string `json:"appSet,omitempty"`
	Project string `json:"project,omitempty"`
	// Rows are indexes into the grid's.
	Rows []int `json:"rows"`
}

// GridWaves places a grid's clusters in the waves of one AppSet.
type GridWaves struct {
	AppSet string   `json:"appSet"`
	Names  []string `json:"names"`
	// Of has an index into Names for each cluster, or -1 for one that is not in the map.
	Of []int `json:"of"`
}

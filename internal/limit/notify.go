package limit

import "time"

const (
	// NotificationsPerDocument is the most notifications that hubward.yaml, or one Project, may have.
	NotificationsPerDocument = 50
	// NotificationBurst is the most new causes that get a message each at one moment; the rest share one.
	NotificationBurst = 5
	// NotificationCauses is the most causes of one event that a receiver follows apart; further ones count as one.
	NotificationCauses = 25
	// NotificationQueue is the most messages that wait for one receiver; beyond it the oldest is dropped.
	NotificationQueue = 100
	// NotificationTextBytes is the longest text in a notification; the rest is cut.
	NotificationTextBytes = 500
	// NotificationSendTime is how long a receiver or a forge has to answer.
	NotificationSendTime = 15 * time.Second
	// NotificationRetryTime is how long a message is tried before it is dropped.
	NotificationRetryTime = 24 * time.Hour
	// RetryAfterTime is the longest wait that a receiver or a forge can ask for.
	RetryAfterTime = time.Hour
	// AddressBytes is the longest address of an app, which is the longest link that GitLab takes in a status.
	AddressBytes = 255
	// ForgeAnswerBytes is the largest answer that is read from a forge's API.
	ForgeAnswerBytes = 8 << 20
)

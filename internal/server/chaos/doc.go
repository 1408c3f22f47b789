// Package chaos holds the test that kills servers, workers, the database and the API server
// during operations. It runs on Linux, where it can find a server's workers.
package chaos

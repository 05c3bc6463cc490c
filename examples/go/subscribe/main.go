// Prints a subscription's rows as JSON Lines, over REST, until Ctrl-C. Several of it share the records.
//
//	go run ./subscribe http://127.0.0.1:9412 shipping
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"time"
)

var (
	client     = &http.Client{Timeout: time.Minute}
	errMayPass = errors.New("the server is away")
)

type record struct {
	ID  string          `json:"id"`
	Row json.RawMessage `json:"row"`
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: subscribe URL SUBSCRIPTION")
	}
	consumer := fmt.Sprintf("%s/v1/subscriptions/%s/consumers/go-%s", os.Args[1], url.PathEscape(os.Args[2]), rand.Text())
	running, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for running.Err() == nil {
		switch err := consume(running, consumer); {
		case err == nil || running.Err() != nil:
		case errors.Is(err, errMayPass):
			log.Print(err)
			time.Sleep(time.Second)
		default:
			log.Fatal(err)
		}
	}
	// The others then get what it has not acknowledged at once, and not after a timeout.
	if err := call(context.Background(), http.MethodDelete, consumer, struct{}{}, &struct{}{}); err != nil {
		log.Fatal(err)
	}
}

// consume acknowledges records only after it has handled them. So a crash may repeat one, but loses none.
func consume(running context.Context, consumer string) error {
	var page struct {
		Records []record `json:"records"`
	}
	if err := call(running, http.MethodPost, consumer+"/receive?wait=20s", struct{}{}, &page); err != nil {
		return err
	}
	ids := []string{}
	for _, one := range page.Records {
		if _, err := fmt.Printf("%s\n", one.Row); err != nil {
			return err
		}
		ids = append(ids, one.ID)
	}
	return call(context.WithoutCancel(running), http.MethodPost, consumer+"/acknowledge", map[string]any{"ids": ids}, &struct{}{})
}

func call(ctx context.Context, method, target string, body, answer any) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(content))
	if err != nil {
		return err
	}
	reply, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", errMayPass, err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	switch {
	case err != nil || reply.StatusCode == http.StatusServiceUnavailable || reply.StatusCode == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %s", errMayPass, text)
	case reply.StatusCode != http.StatusOK:
		return fmt.Errorf("%s", text)
	}
	return json.Unmarshal(text, answer)
}

// Prints a table's current rows, from its lake and its log, as JSON Lines. It reads over Arrow Flight, several parts at a time.
//
//	go run ./unionread 127.0.0.1:9413 '{"table": "default.orders", "filter": ["total", ">", 20]}'
package main

import (
	"context"
	"log"
	"os"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	endpointsAtOnce = 4
	// One row may have 8 MiB, and a plan has a ticket for each endpoint.
	maxMessageBytes = 64 << 20
)

var output sync.Mutex

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: unionread HOST:PORT SCAN")
	}
	if err := read(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func read(ctx context.Context, address, scan string) error {
	client, err := flight.NewClientWithMiddleware(address, nil, nil,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)))
	if err != nil {
		return err
	}
	defer client.Close()
	plan, err := client.GetFlightInfo(ctx, &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: []byte(scan)})
	if err != nil || len(plan.Endpoint) == 0 {
		return err
	}
	defer release(ctx, client, plan.Endpoint[0].Ticket)

	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(endpointsAtOnce)
	for _, endpoint := range plan.Endpoint {
		readers.Go(func() error { return printRows(reading, client, endpoint.Ticket) })
	}
	return readers.Wait()
}

func printRows(ctx context.Context, client flight.Client, ticket *flight.Ticket) error {
	stream, err := client.DoGet(ctx, ticket)
	if err != nil {
		return err
	}
	batches, err := flight.NewRecordReader(stream)
	if err != nil {
		return err
	}
	defer batches.Release()
	for batches.Next() {
		output.Lock()
		err := array.RecordToJSON(batches.RecordBatch(), os.Stdout)
		output.Unlock()
		if err != nil {
			return err
		}
	}
	return batches.Err()
}

// release lets retention go on. If it fails, the plan lapses after ten minutes.
func release(ctx context.Context, client flight.Client, ticket *flight.Ticket) {
	if results, err := client.DoAction(ctx, &flight.Action{Type: "release", Body: ticket.Ticket}); err == nil {
		_, _ = results.Recv()
	}
}

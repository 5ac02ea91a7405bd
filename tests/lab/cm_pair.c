/*
 * usage: cm_pair FROM TO
 * Connects two QPs of its own through rdma_cm, from one local IPv4 address to another, and prints
 * "connected CLIENT_LQPN SERVER_LQPN PORT". At a line on its input the server's QP goes deaf and
 * the client's sends until its retries are exceeded; it prints the completion's status. It exits at
 * the end of its input.
 */
#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RESOLVE_MS 60000
/* On Soft-RoCE the usual 7 means for ever. */
#define RETRIES 2
#define ACK_TIMEOUT_67_MS 14

static void require(int failed, const char *what)
{
	if (failed)
		err(EXIT_FAILURE, "%s", what);
}

static struct rdma_cm_id *await(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	require(rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
	if (event->event != type)
		errx(EXIT_FAILURE, "%s, not %s", rdma_event_str(event->event),
		     rdma_event_str(type));

	struct rdma_cm_id *id = event->id;

	rdma_ack_cm_event(event);
	return id;
}

static void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 } };

	require(rdma_create_qp(id, NULL, &init), "rdma_create_qp");
}

static void exceed_retries(struct rdma_cm_id *client, struct rdma_cm_id *server)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED }, *bad;
	struct ibv_qp_attr deaf = { .qp_state = IBV_QPS_RESET };
	struct ibv_wc completion;

	require(ibv_modify_qp(server->qp, &deaf, IBV_QP_STATE), "ibv_modify_qp");
	require(ibv_post_send(client->qp, &send, &bad), "ibv_post_send");
	while (ibv_poll_cq(client->send_cq, 1, &completion) == 0)
		usleep(1000);
	puts(ibv_wc_status_str(completion.status));
	fflush(stdout);
}

int main(int argc, char **argv)
{
	struct sockaddr_in from = { .sin_family = AF_INET }, to = from;
	struct rdma_conn_param parameters = { .retry_count = RETRIES };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *listener, *client;
	uint8_t timeout = ACK_TIMEOUT_67_MS;

	if (argc != 3 || !inet_aton(argv[1], &from.sin_addr) || !inet_aton(argv[2], &to.sin_addr))
		errx(EXIT_FAILURE, "usage: cm_pair FROM TO");
	require(!channel || rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) ||
			rdma_create_id(channel, &client, NULL, RDMA_PS_TCP),
		"rdma_create_id");
	require(rdma_bind_addr(listener, (struct sockaddr *)&to) || rdma_listen(listener, 1),
		"rdma_listen");
	to.sin_port = rdma_get_src_port(listener);
	require(rdma_resolve_addr(client, (struct sockaddr *)&from, (struct sockaddr *)&to,
				  RESOLVE_MS),
		"rdma_resolve_addr");
	await(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	require(rdma_resolve_route(client, RESOLVE_MS), "rdma_resolve_route");
	await(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	require(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
				sizeof(timeout)),
		"rdma_set_option");
	add_qp(client);
	require(rdma_connect(client, &parameters), "rdma_connect");

	struct rdma_cm_id *server = await(channel, RDMA_CM_EVENT_CONNECT_REQUEST);

	add_qp(server);
	require(rdma_accept(server, &parameters), "rdma_accept");
	await(channel, RDMA_CM_EVENT_ESTABLISHED);
	await(channel, RDMA_CM_EVENT_ESTABLISHED);
	printf("connected %u %u %u\n", client->qp->qp_num, server->qp->qp_num, ntohs(to.sin_port));
	fflush(stdout);
	for (int c; (c = getchar()) != EOF;)
		if (c == '\n')
			exceed_retries(client, server);
	return EXIT_SUCCESS;
}

/*
 * usage: mpi_ping DIRECTORY ROUNDS [BYTES]
 * Two MPI ranks connect, and then send a message to and fro that many times. They keep quiet
 * before and after, as with gate.c: each makes ready.PID in the directory and waits for the file
 * "start", and later makes done.PID and waits for "end".
 */
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SMALL_BYTES 256
#define MOST_BYTES (1 << 20)
#define PAUSE_MICROSECONDS 100000

static void pass(const char *directory, const char *announcement, const char *gate)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.%d", directory, announcement, getpid());
	close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
	snprintf(path, sizeof(path), "%s/%s", directory, gate);
	while (access(path, F_OK) != 0)
		usleep(PAUSE_MICROSECONDS);
}

static void ping(int rank, long rounds, int bytes)
{
	static char message[MOST_BYTES];

	for (long turn = 0; turn < 2 * rounds; turn++) {
		if (turn % 2 == rank)
			MPI_Send(message, bytes, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
		else
			MPI_Recv(message, bytes, MPI_CHAR, !rank, 0, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
	}
}

int main(int argc, char **argv)
{
	long bytes = argc > 3 ? strtol(argv[3], NULL, 10) : SMALL_BYTES;
	int rank;

	if (argc < 3 || bytes > MOST_BYTES)
		return EXIT_FAILURE;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	ping(rank, 1, SMALL_BYTES);
	pass(argv[1], "ready", "start");
	ping(rank, strtol(argv[2], NULL, 10), (int)bytes);
	pass(argv[1], "done", "end");
	return MPI_Finalize();
}

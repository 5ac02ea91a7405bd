#include "derive/health/records.h"

uint64_t like_key(const struct adapter_record *adapter, const struct port_record *port)
{
	const char *function =
		adapter->has_pci && !adapter->is_virtual ? strrchr(adapter->id, '.') : NULL;
	uint64_t key = hash_mix(adapter->model + adapter->is_virtual,
				function ? (unsigned char)function[1] : 0);

	return port ? hash_mix(key, 4 * port->number + (port->is_bond ? 2U : 0) + port->is_ethernet)
		    : key;
}

void past_free(struct past *past)
{
	table_free(&past->histories);
	table_free(&past->findings);
}

void adapter_record_free(struct adapter_record *adapter)
{
	vec_each(port, &adapter->ports)
		past_free(&port->past);
	table_free(&adapter->ports);
	past_free(&adapter->past);
}

void records_free(struct records *records)
{
	vec_each(adapter, &records->adapters)
		adapter_record_free(adapter);
	table_free(&records->adapters);
	past_free(&records->host);
	*records = (struct records){ 0 };
}

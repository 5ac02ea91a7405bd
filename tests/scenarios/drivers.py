"""What each driver shows, by the names in its source."""

from dataclasses import dataclass

# InfiniBand's error counters stick at the ceiling of their width.
ERROR_BITS = {
    "symbol_error": 16,
    "link_error_recovery": 8,
    "link_downed": 8,
    "port_rcv_errors": 16,
    "port_rcv_remote_physical_errors": 16,
    "port_rcv_switch_relay_errors": 16,
    "port_xmit_discards": 16,
    "port_xmit_constraint_errors": 8,
    "port_rcv_constraint_errors": 8,
    "local_link_integrity_errors": 4,
    "excessive_buffer_overrun_errors": 4,
    "VL15_dropped": 16,
    "port_xmit_wait": 32,
}

# For the counters that follow traffic, how many bytes make one count.
PACKET_BYTES = 4096
BYTES_A_COUNT = {
    **dict.fromkeys(["tx_bytes", "rx_bytes", "ip4OutOctets", "ip4InOctets"], 1),
    **dict.fromkeys(["port_xmit_data", "port_rcv_data"], 4),
    **dict.fromkeys(
        """port_xmit_packets port_rcv_packets unicast_xmit_packets unicast_rcv_packets tx_pkts
        rx_pkts ip4OutPkts ip4InPkts""".split(),
        PACKET_BYTES,
    ),
}


@dataclass(frozen=True)
class Driver:
    """Lists of names have blanks between them."""

    name: str
    vendor: int
    hw_counters: str
    counters: str = ""
    device_counters: str = ""
    statistics: str = ""  # of a physical Ethernet port; {prio} is each priority that has PFC
    reporters: str = ""  # devlink's
    # The statistics that count these things, where it has any.
    link_downs: str = ""
    damage: str = ""  # what a frame counts that was damaged on this very link
    corrected_bits: str = ""
    has_sensors: bool = False
    queries_under_rtnl: bool = False
    tuning_drops_carrier: bool = False


MLX5 = Driver(
    "mlx5_core",
    0x15B3,
    hw_counters="""rx_write_requests rx_read_requests rx_atomic_requests out_of_buffer
        out_of_sequence duplicate_request rnr_nak_retry_err packet_seq_err implied_nak_seq_err
        local_ack_timeout_err resp_local_length_error resp_cqe_error req_cqe_error
        req_remote_invalid_request req_remote_access_errors resp_remote_access_errors
        resp_cqe_flush_error req_cqe_flush_error req_transport_retries_exceeded
        req_rnr_retries_exceeded roce_adp_retrans rp_cnp_ignored rp_cnp_handled
        np_ecn_marked_roce_packets np_cnp_sent rx_icrc_encapsulated""",
    counters=" ".join(ERROR_BITS)
    + """ port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets unicast_xmit_packets
        unicast_rcv_packets multicast_xmit_packets multicast_rcv_packets""",
    statistics="""tx_packets_phy rx_packets_phy rx_crc_errors_phy rx_symbol_err_phy
        tx_pause_ctrl_phy rx_pause_ctrl_phy rx_discards_phy tx_discards_phy link_down_events_phy
        rx_pcs_symbol_err_phy rx_corrected_bits_phy outbound_pci_stalled_rd_events
        outbound_pci_stalled_wr_events rx_prio{prio}_pause rx_prio{prio}_pause_duration
        tx_prio{prio}_pause tx_prio{prio}_pause_duration tx_pause_storm_error_events""",
    reporters="fw fw_fatal vnic",
    link_downs="link_down_events_phy",
    damage="rx_crc_errors_phy rx_pcs_symbol_err_phy",
    corrected_bits="rx_corrected_bits_phy",
    has_sensors=True,
)
BNXT = Driver(
    "bnxt_en",
    0x14E4,
    hw_counters="""active_qps active_mrs rx_pkts rx_bytes tx_pkts tx_bytes recoverable_errors
        tx_roce_discards rx_roce_discards to_retransmits seq_err_naks_rcvd max_retry_exceeded
        rnr_naks_rcvd oos_drop_count rx_out_of_buffer tx_cnp_pkts rx_cnp_pkts rx_ecn_marked_pkts""",
    statistics="""rx_fcs_err_frames rx_pause_frames rx_pfc_frames tx_pause_frames tx_pfc_frames
        link_down_events rx_bits rx_pcs_symbol_err rx_corrected_bits rx_fec_corrected_blocks
        rx_fec_uncorrectable_blocks pfc_pri3_rx_duration_us pfc_pri3_tx_duration_us""",
    reporters="fw",
    link_downs="link_down_events",
    damage="rx_fcs_err_frames rx_fec_uncorrectable_blocks",
    corrected_bits="rx_corrected_bits",
    queries_under_rtnl=True,
    tuning_drops_carrier=True,
)
ICE = Driver(
    "ice",
    0x8086,
    hw_counters="""ip4InDiscards ip4InOctets ip4InPkts ip4OutOctets ip4OutPkts cnpHandled cnpIgnored
        cnpSent RxECNMrkd""",
    statistics="rx_crc_errors.nic link_xoff_rx.nic link_xoff_tx.nic",
    damage="rx_crc_errors.nic",
    queries_under_rtnl=True,
    tuning_drops_carrier=True,
)
EFA = Driver(
    "efa",
    0x1D0F,
    hw_counters="""tx_bytes tx_pkts rx_bytes rx_pkts rx_drops send_bytes send_wrs recv_bytes
        recv_wrs rdma_read_wrs rdma_read_bytes rdma_read_wr_err rdma_write_wrs rdma_write_bytes""",
    device_counters="submitted_cmds completed_cmds cmds_err no_completion_cmds keep_alive_rcvd",
)

# Stands in for Vivado: runs the script that is its first argument, and prints each of Vivado's commands in it.
# PINS in the environment lists the optional pins that the packaged IP has.
proc record {args} {
    puts [join $args "\t"]
}
foreach command {
    create_project close_project add_files set_property update_ip_catalog create_bd_design create_bd_cell
    apply_bd_automation connect_bd_net connect_bd_intf_net assign_bd_address validate_bd_design save_bd_design
    make_wrapper launch_runs create_clock
    ipx::package_project ipx::create_xgui_files ipx::update_checksums ipx::check_integrity ipx::save_core
} {
    interp alias {} $command {} record $command
}
foreach command {current_project current_fileset ipx::current_core get_parts get_ipdefs} {
    interp alias {} $command {} apply {{name args} {return $name}} $command
}
foreach command {get_files get_ports get_bd_cells get_bd_pins get_bd_intf_pins} {
    proc $command {args} {
        set name [lindex $args end]
        expr {[lindex $args 0] eq "-quiet" && [file tail $name] ni $::env(PINS) ? "" : $name}
    }
}
proc wait_on_run {run} {
    foreach path {overlay.runs/impl_1/overlay_wrapper.bit overlay.gen/sources_1/bd/overlay/hw_handoff/overlay.hwh} {
        file mkdir [file dirname overlay_prj/$path]
        close [open overlay_prj/$path w]
    }
}

set argv [lassign $argv script]
incr argc -1
source $script
